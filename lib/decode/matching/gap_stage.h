#pragma once

// The stage that follows a matcher and finds each shot's complementary gap, on either back end. A
// gap finder finds the gap across one cut, which divides the boundary of the graph in two. The
// table search looks up the distances between detection events in a table, while the local search
// grows a region around each event through the graph.

#include "decode/matching/gpu_scratch.h"
#include "decode/matching/tables.h"

namespace gr::qec::decode::matching {

/// Loads the kernels that the tables' gap finders need, and returns the sizes of their memory.
gpu_scratch plan_gap_scratch(const matching_tables& tables, gpu::device& device);

/// Owns the stage's memory for one queue of a GPU.
class gpu_gap_stage {
public:
    /// `sizes` is from plan_gap_scratch(), and the tables must outlive this.
    gpu_gap_stage(const matching_tables& tables, const gpu_scratch& sizes, size_t max_shots,
                  gpu::arena& memory)
        : d_tables(tables),
          d_scratch(tables.gap_finders().empty() ? sizes : sizes.allocated(memory, max_shots)) {}

    /// Enqueues the stage, if the batch has a gap. The matcher must come before it, with the same
    /// inputs.
    void enqueue(gpu::queue& queue, const batch& shots, const search_inputs& inputs) const;

private:
    const matching_tables& d_tables;
    const gpu_scratch d_scratch;
};

/// Owns the stage's memory for one host thread.
class host_gap_stage {
public:
    /// The tables must outlive this.
    host_gap_stage(const matching_tables& tables, gpu::arena& memory);

    /// Finds the gap of a shot that decode_shot() has just decoded with those inputs, if the batch
    /// has a gap. `table_scratch` is the matcher's.
    void run(const batch& shots, size_t shot, uint8_t* table_scratch,
             const search_inputs& inputs) const;

private:
    const matching_tables& d_tables;
    const workspace_layout d_layout;
    uint8_t* const d_workspace;
};

/// These four load and launch the kernels that find the gap, with the table search and with the
/// local search. They are defined only where `with_cuda` is true. The second returns how many
/// blocks fit on one multiprocessor.
void load_gap_table_kernel(gpu::device& gpu, const gap_finder& finder);
size_t load_gap_search_kernel(gpu::device& gpu, const shot_matcher& matcher, size_t shared_bytes);
void launch_gap_table_kernel(gpu::queue& queue, const shot_matcher& matcher,
                             const gap_finder& finder, const batch& shots,
                             const spare_workspaces& spares);
void launch_gap_search_kernel(gpu::queue& queue, const shot_matcher& matcher,
                              const gap_finder& finder, const batch& shots,
                              const search_inputs& inputs, const gpu_scratch& scratch);

} // namespace gr::qec::decode::matching
