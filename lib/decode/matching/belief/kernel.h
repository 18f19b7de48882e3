#pragma once

// Launches the CUDA kernels of belief matching. Its first stage weighs the edges by belief
// propagation. As an ensemble's member it has a second stage of its own, which matches and lists
// the errors. These functions are defined only where `with_cuda` is true.

#include "decode/api/decoder.h"
#include "decode/matching/belief/member.h"
#include "decode/matching/gpu_scratch.h"

namespace gr::qec::decode::matching::belief {

constexpr uint32_t max_threads = 1024;

/// The dimensions and the memory of one launch.
struct propagation_launch {
    uint32_t num_blocks;
    uint32_t num_threads;
    /// Each block's scratch memory is this much shared memory. If it is 0, that is in `scratch`.
    size_t shared_bytes;
    int16_t* scratch;
    /// The result, with a row of the edges' weights for each task.
    int32_t* weights;

    /// Gives it that many rows, and the scratch memory of its blocks.
    void allocate(gpu::arena& memory, const propagation_view& problem, size_t num_rows) {
        if (shared_bytes == 0)
            scratch = memory.zeros<int16_t>(num_blocks * problem.num_scratch_llrs());
        weights = memory.zeros<int32_t>(num_rows * problem.num_edges);
    }
};

/// Loads the first stage's kernel onto the GPU, for a decoder's shots (batch_tasks) or an
/// ensemble's tasks (member_chunk). Returns a launch without memory, which has as many blocks as
/// the GPU holds at once. Each block runs one task at a time.
template <class Tasks>
propagation_launch plan_launch(gpu::device& gpu, const propagation_view& problem);
/// Enqueues the first stage, which writes a row of the edges' weights for each task.
template <class Tasks>
void launch_kernel(gpu::queue& queue, const propagation_view& problem,
                   const propagation_launch& launch, const Tasks& tasks);

/// Loads the kernel of a member's second stage, and returns how many blocks fit on a
/// multiprocessor.
size_t load_member_kernel(gpu::device& gpu, bool has_varying_priors, size_t shared_bytes);
/// Enqueues a member's second stage, which matches each task of a chunk, which is some consecutive
/// tasks, under its row of `weights`.
void launch_member_kernel(gpu::queue& queue, const shot_matcher& matcher, const member_chunk& chunk,
                          const int32_t* weights, const gpu_scratch& scratch);

} // namespace gr::qec::decode::matching::belief
