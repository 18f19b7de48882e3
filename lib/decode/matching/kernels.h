#pragma once

// Launches the CUDA kernels that match a batch, with one warp for each shot. These functions are
// defined only where `with_cuda` is true. The table search looks up the distances between detection
// events in a table, while the local search grows a region around each event through the graph.

#include "decode/common/grid.h"
#include "decode/matching/shot_decoder.h"

namespace gr::qec::decode::matching {

/// A few workspaces that no shot outgrows, in the device's memory. A warp locks one for a shot that
/// is beyond its own scratch memory.
struct spare_workspaces {
    workspace_layout layout;
    uint32_t count;
    uint8_t* memory;
    uint32_t* locks;
};

/// The blocks of the search kernel, which take shots from a work counter. Each has a workspace
/// whose small part is in shared memory.
struct search_grid {
    workspace_layout layout;
    uint32_t num_blocks;
    /// The large part of each block's workspace. It is null if every shot takes a spare one.
    uint8_t* workspaces;
    work_counter* counter;
};

/// Loads the kernel of the table search onto the GPU.
void load_table_kernel(gpu::device& gpu, const shot_matcher& matcher);
/// Enqueues plain matching with the table.
void launch_table_kernel(gpu::queue& queue, const shot_matcher& matcher, const batch& shots,
                         const spare_workspaces& spares);
/// Enqueues correlated matching's first pass with the table, which writes `inputs.first_edges`.
void launch_first_pass(gpu::queue& queue, const shot_matcher& matcher, const batch& shots,
                       const search_inputs& inputs);

/// Loads the search kernel onto the GPU, and returns how many blocks fit on one multiprocessor.
size_t load_search_kernel(gpu::device& gpu, const shot_matcher& matcher, size_t shared_bytes);
/// Enqueues that kernel, which decodes the batch's shots with the local search.
void launch_search_kernel(gpu::queue& queue, const shot_matcher& matcher, const batch& shots,
                          const search_inputs& inputs, const search_grid& grid,
                          const spare_workspaces& spares);

} // namespace gr::qec::decode::matching
