#pragma once

// The entry to the JIT kernel's planner, which fits a graph into the registers and shared memory of
// one thread block, or of a cluster of blocks. `checks_of` lists each column's checks.

#include "decode/bp/jit/layout.h"

#include <optional>

namespace gr::qec::decode::bp::jit {

/// The limits on a shot's observables, of which the kernel keeps two rows in shared memory. A
/// layout leaves room for that many whatever the model has, so that they have no effect on the
/// order of a sum. The second limit is for a layout with shared padding.
inline constexpr size_t max_observable_bytes = 512;
inline constexpr size_t max_observable_bytes_if_tight = 32;

/// What a GPU offers the kernel.
struct gpu_limits {
    /// The shared memory that one block may use.
    size_t shared_bytes;
    /// The most blocks in a cluster. It is 1 if the GPU has no clusters.
    uint32_t max_cluster_size;
};

/// Finds the layout with the fewest blocks, which has the best throughput, or nothing if none fits.
/// It reorders each column's checks, and so fixes the order of the column's sum.
std::optional<layout> fit_for_batches(const util::csr_matrix& checks_of, size_t num_checks,
                                      const gpu_limits& limits);

/// Spreads that layout over more multiprocessors for lower latency, or returns nothing if that does
/// not fit. The sums keep their order, so the results have the same bits.
std::optional<layout> fit_for_one_shot(const layout& for_batches, const gpu_limits& limits);

/// How many blocks of that layout share a multiprocessor's registers.
uint32_t blocks_per_processor(const layout& jit_layout);

} // namespace gr::qec::decode::bp::jit
