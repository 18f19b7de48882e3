// The CUDA kernels that find the complementary gap. They share their work as the kernels of the
// table search and of the local search do. The table search looks up the distances between
// detection events in a table, while the local search grows a region around each event through the
// graph.

#include "decode/matching/gap_stage.h"
#include "decode/matching/warp_tasks.cuh"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::matching {
namespace {

/// Finds a gap in a spare workspace, and lowers the shot's gap to it. That is rare, so its code is
/// kept apart from the caller's.
template <bool IsCorrelated>
__device__ __noinline__ void lower_in_spare(const shot_matcher& matcher, const gap_finder& finder,
                                            const batch& shots, uint32_t shot, search_inputs inputs,
                                            const spare_workspaces& spares) {
    with_spare_workspace(spares, shots.stop, [&](const workspace& memory) {
        finder.lower_with_search<gpu::warp_lanes, IsCorrelated>(matcher, shots, shot, memory,
                                                                inputs);
    });
}

/// Finds the gap of one shot in each block, with the table search if the shot allows it.
__global__ void __maxnreg__(gpu::one_warp_max_registers)
    find_gap_with_table(const __grid_constant__ shot_matcher matcher,
                        const __grid_constant__ gap_finder finder,
                        const __grid_constant__ batch shots,
                        const __grid_constant__ spare_workspaces spares) {
    if (const auto shot = static_cast<uint32_t>(shot_to_do(shots, blockIdx.x));
        shot < shots.num_shots &&
        !finder.lower_with_table<gpu::warp_lanes>(matcher, shots, shot, gpu::shared_scratch()))
        lower_in_spare<false>(matcher, finder, shots, shot, {}, spares);
}

/// Finds the gap of each shot of the to-do list with the local search.
template <bool IsCorrelated>
__global__ void __maxnreg__(gpu::one_warp_max_registers)
    find_gap_with_search(const __grid_constant__ shot_matcher matcher,
                         const __grid_constant__ gap_finder finder,
                         const __grid_constant__ batch shots, search_inputs inputs,
                         const __grid_constant__ search_grid grid,
                         const __grid_constant__ spare_workspaces spares) {
    const workspace memory{grid.layout, gpu::shared_scratch(),
                           grid.workspaces + blockIdx.x * grid.layout.large_bytes};
    claim_tasks(*grid.counter, num_to_do(shots), shots.stop, [&](uint32_t task) {
        const auto shot = static_cast<uint32_t>(shot_to_do(shots, task));
        if (grid.workspaces == nullptr ||
            !finder.lower_with_search<gpu::warp_lanes, IsCorrelated>(matcher, shots, shot, memory,
                                                                     inputs.of_shot(matcher, shot)))
            lower_in_spare<IsCorrelated>(matcher, finder, shots, shot,
                                         inputs.of_shot(matcher, shot), spares);
    });
}

auto* search_kernel_for(const shot_matcher& matcher) {
    return matcher.is_correlated() ? find_gap_with_search<true> : find_gap_with_search<false>;
}

} // namespace

void load_gap_table_kernel(gpu::device& gpu, const gap_finder& finder) {
    gpu::load_kernel(gpu, find_gap_with_table, device_decoder::num_threads,
                     finder.table_scratch_bytes());
}

size_t load_gap_search_kernel(gpu::device& gpu, const shot_matcher& matcher, size_t shared_bytes) {
    return gpu::load_kernel(gpu, search_kernel_for(matcher), device_decoder::num_threads,
                            shared_bytes);
}

void launch_gap_table_kernel(gpu::queue& queue, const shot_matcher& matcher,
                             const gap_finder& finder, const batch& shots,
                             const spare_workspaces& spares) {
    find_gap_with_table<<<static_cast<unsigned>(shots.num_shots), device_decoder::num_threads,
                          finder.table_scratch_bytes(), queue.stream()>>>(matcher, finder, shots,
                                                                          spares);
    gpu::check(cudaGetLastError(), "launching the gap's kernel");
}

void launch_gap_search_kernel(gpu::queue& queue, const shot_matcher& matcher,
                              const gap_finder& finder, const batch& shots,
                              const search_inputs& inputs, const gpu_scratch& scratch) {
    const search_grid& grid = scratch.grid;
    const auto num_blocks =
        static_cast<unsigned>(std::min<size_t>(grid.num_blocks, shots.num_shots));
    search_kernel_for(matcher)<<<num_blocks, device_decoder::num_threads, grid.layout.small_bytes,
                                 queue.stream()>>>(matcher, finder, shots, inputs, grid,
                                                   scratch.spares);
    gpu::check(cudaGetLastError(), "launching the gap's kernel");
}

} // namespace gr::qec::decode::matching
