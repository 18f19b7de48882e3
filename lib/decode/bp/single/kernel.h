#pragma once

// The GPU kernel for min-sum Relay-BP in single precision, with a shot's state in shared memory.
//
// A slot is the word that holds an edge's message. A tile is a group of columns, or of checks, that
// one warp updates together. In each step of a check tile's update, each lane reads one slot.
// kernel.cu states the invariants.

#include "decode/bp/half2/layout.h"
#include "decode/bp/problem.h"
#include "decode/common/grid.h"

namespace gr::qec::decode::bp {

inline constexpr uint32_t max_single_warps = 32;
/// A thread holds a column's messages in registers, so the update is compiled for each degree.
inline constexpr uint32_t max_single_degree = 12;

/// A problem as the kernel reads it, in the GPU's memory. A position is a column's index in the
/// order of the layout's tiles.
struct single_view {
    problem_view problem;
    /// The magnitude at which messages and marginals are clipped.
    float limit;
    uint32_t num_positions;
    uint32_t num_check_tiles;
    /// The slots from here to `num_slots` belong to no edge, and hold a message that changes
    /// nothing.
    uint32_t first_padding_slot;
    uint32_t num_slots;

    /// The tiles of each degree, in the order of their positions.
    const column_run* runs;
    /// The column at each position, or `absent`, and its prior log-likelihood ratio.
    const uint32_t* columns;
    const float* prior_llrs;
    /// Has a row for each column, which lists its checks.
    util::csr_view checks_of;

    const check_tile* check_tiles;
    /// For each lane of each check tile, the check whose first lane it is, or `absent`.
    const uint32_t* checks;
    /// The slots that each lane of each check tile reads, with two steps in a word.
    const uint32_t* check_slots;
    /// Whether each shot brings its own priors.
    bool has_varying_priors;

    /// The words that hold a bit for each check.
    QEC_HOST_DEVICE uint32_t check_words() const {
        return util::ceil_div(problem.syndrome_map.num_checks, 32U);
    }
    /// The shared memory for the slots, the marginals, the syndrome and the unsatisfied checks.
    size_t shared_bytes() const {
        return sizeof(uint32_t) *
               (size_t{num_slots} + num_positions + num_check_tiles + check_words());
    }
};

/// Enqueues the kernel. Each thread block needs a word of scratch memory for each position, and two
/// if priors vary.
void launch_single(gpu::queue& queue, const single_view& graph, const grid& config,
                   const batch& shots);

/// Loads the kernel, and returns how many of these blocks a multiprocessor holds.
size_t load_single(gpu::device& device, const single_view& graph, const grid& config);

} // namespace gr::qec::decode::bp
