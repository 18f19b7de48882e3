// The CUDA kernel of the second stage of an ensemble's belief-matching members. It matches on the
// weights that belief propagation gave, with one warp for each task.

#include "decode/matching/belief/kernel.h"
#include "decode/matching/warp_tasks.cuh"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::matching::belief {
namespace {

/// Solves a task in a spare workspace. That is rare, so its code is kept apart from the caller's.
template <bool MayVary>
__device__ __noinline__ void solve_in_spare(const shot_matcher& matcher, const member_chunk& chunk,
                                            uint32_t position, const int32_t* weights,
                                            const spare_workspaces& spares) {
    with_spare_workspace(spares, chunk.shots().stop, [&](const workspace& memory) {
        solve_task<gpu::warp_lanes, MayVary>(matcher, chunk, position, weights, memory);
    });
}

/// Matches each task of a chunk, which is some consecutive tasks, under its row of `weights`, and
/// writes its solution.
template <bool MayVary>
__global__ void __maxnreg__(gpu::one_warp_max_registers)
    solve_tasks(const __grid_constant__ shot_matcher matcher,
                const __grid_constant__ member_chunk chunk, const int32_t* weights,
                const __grid_constant__ gpu_scratch scratch) {
    const search_grid& grid = scratch.grid;
    const workspace memory{grid.layout, gpu::shared_scratch(),
                           grid.workspaces + blockIdx.x * grid.layout.large_bytes};
    claim_tasks(*grid.counter, chunk.size(), chunk.shots().stop, [&](uint32_t position) {
        if (grid.workspaces == nullptr ||
            !solve_task<gpu::warp_lanes, MayVary>(matcher, chunk, position, weights, memory))
            solve_in_spare<MayVary>(matcher, chunk, position, weights, scratch.spares);
    });
}

auto* member_kernel_for(bool has_varying_priors) {
    return has_varying_priors ? solve_tasks<true> : solve_tasks<false>;
}

} // namespace

size_t load_member_kernel(gpu::device& gpu, bool has_varying_priors, size_t shared_bytes) {
    return gpu::load_kernel(gpu, member_kernel_for(has_varying_priors), device_decoder::num_threads,
                            shared_bytes);
}

void launch_member_kernel(gpu::queue& queue, const shot_matcher& matcher, const member_chunk& chunk,
                          const int32_t* weights, const gpu_scratch& scratch) {
    member_kernel_for(chunk.noise !=
                      nullptr)<<<scratch.grid.num_blocks, device_decoder::num_threads,
                                 scratch.grid.layout.small_bytes, queue.stream()>>>(
        matcher, chunk, weights, scratch);
    gpu::check(cudaGetLastError(), "launching an ensemble's matchers");
}

} // namespace gr::qec::decode::matching::belief
