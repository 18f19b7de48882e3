// Counts parities a tile of shots at a time. A tile is transposed, so that a word holds one
// detector of 64 shots. A set's count is then the population count of the XOR of its rows.

#include "model/learn/parity_counts.h"

#include "util/bits.h"
#include "util/thread_pool.h"

#include <algorithm>
#include <array>
#include <bit>

namespace gr::qec {
namespace {

/// The words in a tile's row. The rows of neighbouring detectors then stay in the first cache.
constexpr size_t tile_words = 128;
constexpr size_t shots_per_word = 64;
/// A thread takes this many words, or this many sets, at a time.
constexpr size_t word_grain = 16;
constexpr size_t set_grain = 2048;

using tile_row = std::array<uint64_t, tile_words>;

/// Fills one word of each row from up to 64 shots. There is a row for each padding bit too.
void transpose_word(std::span<const uint8_t> shots, size_t word, std::span<tile_row> tile) {
    const size_t shot_bytes = tile.size() / 8;
    for (size_t byte = 0; byte < shot_bytes; ++byte) {
        std::array<uint64_t, 8> words{};
        for (size_t shot = 0, at = byte; at < shots.size(); ++shot, at += shot_bytes)
            for (size_t bit = 0; bit < words.size(); ++bit)
                words[bit] |= ((uint64_t{shots[at]} >> bit) & 1U) << shot;
        for (size_t bit = 0; bit < words.size(); ++bit)
            tile[8 * byte + bit][word] = words[bit];
    }
}

/// Returns the number of ones in the XOR of the set's rows, within their first words.
#ifdef __x86_64__
[[gnu::target_clones("popcnt", "default")]]
#endif
uint64_t
count_in_tile(std::span<const uint32_t> set, const tile_row* tile, size_t num_words) {
    tile_row parities{};
    for (const uint32_t detector : set)
        for (size_t word = 0; word < num_words; ++word)
            parities[word] ^= tile[detector][word];
    uint64_t count = 0;
    for (size_t word = 0; word < num_words; ++word)
        count += std::popcount(parities[word]);
    return count;
}

} // namespace

void count_odd_parities(const util::csr_matrix& sets, size_t num_detectors,
                        std::span<const uint8_t> shots, std::span<uint64_t> counts) {
    const size_t shot_bytes = util::item_bytes(num_detectors);
    const size_t word_bytes = shots_per_word * shot_bytes;
    std::vector<tile_row> tile(8 * shot_bytes);
    util::thread_pool pool(util::num_cores());
    while (!shots.empty()) {
        const size_t num_words = std::min(tile_words, (shots.size() + word_bytes - 1) / word_bytes);
        pool.for_each(num_words, word_grain, [&](size_t /*thread*/, size_t word) {
            const auto rest = shots.subspan(word * word_bytes);
            transpose_word(rest.first(std::min(rest.size(), word_bytes)), word, tile);
        });
        pool.for_each(sets.size(), set_grain, [&](size_t /*thread*/, size_t set) {
            counts[set] += count_in_tile(sets[set], tile.data(), num_words);
        });
        shots = shots.subspan(std::min(shots.size(), num_words * word_bytes));
    }
}

} // namespace gr::qec
