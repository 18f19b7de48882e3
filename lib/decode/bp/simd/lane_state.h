#pragma once

#include "decode/bp/simd/layout.h"

#include <hwy/aligned_allocator.h>

#include <array>

namespace gr::qec::decode::bp::simd {

/// A bit for each lane.
using lane_set = uint16_t;
inline constexpr size_t most_lanes = 16;
inline constexpr size_t vectors_per_check = 6;

/// One thread's shots between two iterations. An array of floats has `num_lanes` for each entry.
struct lane_state {
    lane_state(const layout& graph, size_t num_lanes);
    static size_t bytes_for(const problem& problem, size_t num_lanes);

    // What the next sweep is to do.

    /// For each check.
    std::vector<lane_set> syndromes;
    /// For each place. Lanes outside `with_gammas` use gamma0.
    hwy::AlignedFreeUniquePtr<float[]> gammas;
    lane_set with_gammas = 0;
    /// Their messages go back to the priors.
    lane_set starting_leg = 0;
    /// Their marginals do.
    lane_set starting_shot = 0;
    std::array<float, most_lanes> alphas{};

    /// For each place, the last sweep's decision. Zeros pad it to whole 64-bit words.
    std::vector<lane_set> chosen;

    // The sweep's own.

    hwy::AlignedFreeUniquePtr<float[]> marginals;
    hwy::AlignedFreeUniquePtr<float[]> checks;
    /// Holds the messages of a column that has too many for the registers.
    hwy::AlignedFreeUniquePtr<float[]> spill;
    /// For each edge, where its last message to the check was negative.
    std::vector<lane_set> signs;
    /// For each check, the syndrome plus its edges' signs; and above, plus their decisions.
    std::vector<uint32_t> parities;
};

} // namespace gr::qec::decode::bp::simd
