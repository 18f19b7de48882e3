// Counts how often sets of detectors have odd parity, on either back end. This is the only step of
// learning that reads shots. parity_kernels.h explains the method.

#pragma once

#include "gpu/arena.h"
#include "model/learn/parity_kernels.h"

namespace gr::qec {

/// Keeps a count for each set of detectors on one device. Its memory does not depend on the number
/// of shots. Its work must be enqueued in order, as on a single queue.
class parity_counter {
public:
    /// Each row of `sets` lists some of the model's `num_detectors` detectors.
    parity_counter(gpu::device& device, const util::csr_matrix& sets, size_t num_detectors);

    /// Returns the most shots that one call of enqueue() takes.
    size_t max_shots() const { return d_max_slabs * slab_row::num_shots; }

    /// Enqueues the counting of packed stream items in the device's memory.
    void enqueue(gpu::queue& queue, const uint8_t* shots, size_t num_shots);
    /// Enqueues the zeroing of all counts.
    void enqueue_reset(gpu::queue& queue);

    /// Waits for the queue. Returns, for each set, the number of shots in which an odd number of
    /// its detectors fired.
    std::vector<uint64_t> odd_counts(gpu::queue& queue) const;

private:
    size_t d_num_sets;
    size_t d_shot_bytes;
    /// The number of slabs, of 1,024 shots each, in a full tile.
    size_t d_max_slabs;
    gpu::arena d_arena;
    util::csr_view d_sets;
    /// The tile: some shots, transposed so that each detector has a row of bits in each slab.
    slab_row* d_tile;
    uint64_t* d_counts;
};

} // namespace gr::qec
