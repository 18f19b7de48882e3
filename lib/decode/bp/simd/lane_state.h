#pragma once

// The state of one thread of the SIMD implementation of Relay-BP, which has a shot in each lane of
// its vectors. An iteration is one sweep over the columns, and a position is a column's index in
// that order.

#include "decode/bp/simd/layout.h"

#include <hwy/aligned_allocator.h>

#include <array>

namespace gr::qec::decode::bp::simd {

/// A set of SIMD lanes, with a bit for each.
using lane_set = uint16_t;
inline constexpr size_t max_lanes = 16;
/// A check has two minima and the position of the first, both as sent and as being gathered.
inline constexpr size_t vectors_per_check = 6;

/// One thread's shots between two iterations. An array of floats has `num_lanes` numbers for each
/// entry.
struct lane_state {
    lane_state(const layout& graph, size_t num_lanes);
    /// About how much memory the state takes for that problem.
    static size_t bytes_for(const problem& problem, size_t num_lanes);

    // The caller sets these fields, which say what the next sweep is to do.

    /// For each check, the lanes in which its syndrome bit is set.
    std::vector<lane_set> syndromes;
    /// The memory strength at each position. Lanes outside `with_gammas` use gamma0 instead.
    hwy::AlignedFreeUniquePtr<float[]> gammas;
    lane_set with_gammas = 0;
    /// The lanes whose messages go back to the priors.
    lane_set starting_leg = 0;
    /// The lanes whose marginals go back to the priors.
    lane_set starting_shot = 0;
    /// Each lane's min-sum scaling factor.
    std::array<float, max_lanes> alphas{};

    /// For each position, the lanes in which the last sweep chose that column as an error. Zeros
    /// pad it to whole 64-bit words.
    std::vector<lane_set> chosen;

    // Only the sweep writes the remaining fields.

    /// The marginal at each position.
    hwy::AlignedFreeUniquePtr<float[]> marginals;
    /// Has `vectors_per_check` vectors for each check.
    hwy::AlignedFreeUniquePtr<float[]> checks;
    /// Holds the messages of a column that has too many for the registers.
    hwy::AlignedFreeUniquePtr<float[]> spill;
    /// For each edge, the lanes in which its last message to the check was negative.
    std::vector<lane_set> signs;
    /// For each check, the low 16 bits are the XOR of its syndrome and its edges' signs. The high
    /// 16 bits are the XOR of its syndrome and its columns' decisions.
    std::vector<uint32_t> parities;
};

} // namespace gr::qec::decode::bp::simd
