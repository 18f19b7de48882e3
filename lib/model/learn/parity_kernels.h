// The host/device logic that counts how often sets of detectors have odd parity.
//
// A tile of shots is first transposed, so that a word holds one detector of 64 shots. A set's count
// is then the population count of the XOR of its detectors' words. A tile is stored as slabs of
// 1,024 shots, each with a row for each detector, so that one slab's rows stay in the nearest
// cache.

#pragma once

#include "util/csr_matrix.h"

#include <bit>
#include <cstddef>

namespace gr::qec {

/// One detector's bits in the shots of one slab. Their order is the same in every row, and is
/// otherwise arbitrary. The alignment lets a GPU load two words at a time.
struct alignas(16) slab_row {
    static constexpr size_t num_words = 16;
    static constexpr size_t num_shots = 64 * num_words;

    uint64_t words[num_words];
};

/// A body for gpu::enqueue_each() that fills the slabs. Each task turns one byte of 64 shots into
/// one word of eight rows. Shots that the last slab lacks become zeros, whose parity is even.
struct transpose_shots_body {
    const uint8_t* shots;
    size_t num_shots;
    size_t shot_bytes;
    /// Each slab has `8 * shot_bytes` rows.
    slab_row* slabs;

    QEC_HOST_DEVICE size_t num_slabs() const {
        return (num_shots + slab_row::num_shots - 1) / slab_row::num_shots;
    }
    QEC_HOST_DEVICE size_t tasks_per_slab() const { return slab_row::num_words * shot_bytes; }

    QEC_HOST_DEVICE void operator()(size_t index) const {
        constexpr uint64_t lowest_bits = 0x0101'0101'0101'0101;
        const size_t byte = index % shot_bytes;
        const size_t word = index / shot_bytes;
        uint64_t words[8] = {};
        for (size_t group = 0; group < 8; ++group) {
            const size_t first = 64 * word + 8 * group;
            uint64_t bytes = 0;
            for (size_t shot = 0; shot < 8; ++shot)
                if (first + shot < num_shots)
                    bytes |= uint64_t{shots[(first + shot) * shot_bytes + byte]} << (8 * shot);
            for (size_t bit = 0; bit < 8; ++bit)
                words[bit] |= ((bytes >> bit) & lowest_bits) << group;
        }
        slab_row* rows = slabs + 8 * (word / slab_row::num_words * shot_bytes + byte);
        for (size_t bit = 0; bit < 8; ++bit)
            rows[bit].words[word % slab_row::num_words] = words[bit];
    }
};

/// A body for gpu::for_each() that adds a tile's shots to the counts. There is a task for each set.
struct count_parities_body {
    util::csr_view sets;
    const slab_row* slabs;
    size_t num_slabs;
    size_t rows_per_slab;
    /// For each set, the number of shots in which its parity was odd.
    uint64_t* counts;

    /// Returns the number of one slab's shots in which the set's parity is odd.
    QEC_HOST_DEVICE uint32_t count_in_slab(size_t set, size_t slab) const {
        const slab_row* rows = slabs + slab * rows_per_slab;
        slab_row parities{};
        for (uint32_t at = sets.begin(set); at < sets.end(set); ++at) {
            const slab_row& row = rows[sets.entries[at]];
            for (size_t word = 0; word < slab_row::num_words; ++word)
                parities.words[word] ^= row.words[word];
        }
        uint32_t count = 0;
        for (const uint64_t word : parities.words) {
#ifdef __CUDA_ARCH__
            count += __popcll(word);
#else
            count += std::popcount(word);
#endif
        }
        return count;
    }

    QEC_HOST_DEVICE void operator()(size_t set) const {
        uint64_t count = 0;
        for (size_t slab = 0; slab < num_slabs; ++slab)
            count += count_in_slab(set, slab);
        counts[set] += count;
    }
};

} // namespace gr::qec
