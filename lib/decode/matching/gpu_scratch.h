#pragma once

// Sizes and allocates the workspaces of the matching kernels. The table search looks up the
// distances between detection events in a table, while the local search grows a region around each
// event through the graph.
//
// Each block of the search kernel has a small workspace, so that many shots are in flight. The few
// shots that outgrow it, or that are beyond the table search, take one of a few spare workspaces.

#include "decode/matching/kernels.h"

namespace gr::qec::decode::matching {

/// The memory of one worker's kernels.
struct gpu_scratch {
    search_grid grid;
    spare_workspaces spares;

    /// Returns a copy with memory of its own from the arena, for at most that many shots at once.
    gpu_scratch allocated(gpu::arena& memory, size_t max_shots) const;
};

/// Returns the sizes, without memory, for a kernel of the table search.
gpu_scratch plan_spares(const workspace_layout& full, const gpu::device& device);

/// Returns the sizes, without memory, for a kernel of the local search. `blocks_per_processor`
/// loads the kernel for that much shared memory, and returns how many blocks fit on a
/// multiprocessor.
gpu_scratch plan_search(const workspace_layout& usual, const workspace_layout& full,
                        const gpu::device& device,
                        const std::function<size_t(size_t shared_bytes)>& blocks_per_processor);

} // namespace gr::qec::decode::matching
