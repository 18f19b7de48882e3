// The rules by which one decoded shot is counted or discarded. The pipeline's counter and the
// blocks that count and post-select shots all follow them.

#pragma once

#include <gnuradio/qec/decode/error_counts.h>
#include <gnuradio/qec/decode/parameters.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace gr::qec::pipeline {

/// Returns whether two packed rows of observables differ. The padding bits are ignored.
inline bool is_mispredicted(const uint8_t* predicted, const uint8_t* truth,
                            size_t num_observables) {
    unsigned difference = 0;
    size_t byte = 0;
    for (; byte < num_observables / 8; ++byte)
        difference |= predicted[byte] ^ truth[byte];
    if (const size_t num_tail_bits = num_observables % 8; num_tail_bits != 0)
        difference |= (predicted[byte] ^ truth[byte]) & ((1U << num_tail_bits) - 1);
    return difference != 0;
}

/// These throw std::invalid_argument for a value that no decoder gives. `shot` counts from 0.
[[noreturn]] void refuse_status(uint64_t shot, shot_status status);
[[noreturn]] void refuse_gap(uint64_t shot, float gap);

/// Counts one shot, and returns whether it failed. `is_wrong` matters only if it was solved.
inline bool count_shot(error_counts& counts, shot_status status, bool is_wrong) {
    if (status == shot_status::solved)
        counts.mistakes += is_wrong ? 1 : 0;
    else if (status == shot_status::gave_up)
        ++counts.gave_up;
    else if (status == shot_status::unexplained)
        ++counts.unexplained;
    else
        refuse_status(counts.shots, status);
    ++counts.shots;
    return is_wrong || status != shot_status::solved;
}

/// Returns item `index` of a buffer of gaps, of which `num_earlier` came in earlier buffers. Throws
/// std::invalid_argument if it is negative or not a number, as no gap is.
inline float checked_gap(const void* gaps, size_t index, uint64_t num_earlier) {
    float gap = 0;
    std::memcpy(&gap, static_cast<const char*>(gaps) + index * sizeof(gap), sizeof(gap));
    if (!(gap >= 0))
        refuse_gap(num_earlier + index, gap);
    return gap;
}

/// A histogram of gaps has bins of this many nats. Its last bin also holds all larger gaps.
inline constexpr float gap_bin_width = 0.25;
inline constexpr size_t num_gap_bins = 257;

inline size_t gap_bin_of(float gap) {
    return static_cast<size_t>(std::min<float>(gap / gap_bin_width, num_gap_bins - 1));
}

/// Some of the bits of a packed row.
class bit_mask {
public:
    explicit bit_mask(const std::vector<uint8_t>& packed) {
        for (size_t byte = 0; byte < packed.size(); ++byte)
            if (packed[byte] != 0)
                d_bytes.emplace_back(byte, packed[byte]);
    }

    bool empty() const { return d_bytes.empty(); }
    /// Returns whether the row has any of the bits set.
    bool is_hit_by(const uint8_t* row) const {
        return std::ranges::any_of(d_bytes, [&](auto at) { return row[at.first] & at.second; });
    }
    /// Returns whether the two rows differ in any of the bits.
    bool tells_apart(const uint8_t* one, const uint8_t* other) const {
        return std::ranges::any_of(
            d_bytes, [&](auto at) { return (one[at.first] ^ other[at.first]) & at.second; });
    }

private:
    /// The position and the value of each of the mask's bytes that is not 0.
    std::vector<std::pair<size_t, uint8_t>> d_bytes;
};

} // namespace gr::qec::pipeline
