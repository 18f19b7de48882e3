// The CUDA kernel of the local search, for plain, correlated and belief matching. The local search
// needs no table of distances: it grows a region around each detection event, through the matching
// graph.

#include "decode/matching/warp_tasks.cuh"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::matching {
namespace {

/// Matches a batch with the local search. Each thread block is one warp, and takes one shot at a
/// time. A shot that outgrows the block's workspace is matched again in a large, spare one.
template <bool IsCorrelated>
__global__ void __maxnreg__(gpu::one_warp_max_registers)
    match_with_search(const __grid_constant__ shot_matcher matcher,
                      const __grid_constant__ batch shots, search_inputs inputs,
                      const __grid_constant__ search_grid grid,
                      const __grid_constant__ spare_workspaces spares) {
    const workspace memory{grid.layout, gpu::shared_scratch(),
                           grid.workspaces + blockIdx.x * grid.layout.large_bytes};
    claim_tasks(*grid.counter, num_to_do(shots), shots.stop, [&](uint32_t task) {
        const auto shot = static_cast<uint32_t>(shot_to_do(shots, task));
        if (grid.workspaces == nullptr ||
            !decode_with_search<gpu::warp_lanes, IsCorrelated>(matcher, shots, shot, memory,
                                                               inputs.of_shot(matcher, shot)))
            decode_in_spare<IsCorrelated>(matcher, shots, shot, inputs.of_shot(matcher, shot),
                                          spares);
    });
}

auto* search_kernel_for(const shot_matcher& matcher) {
    return matcher.is_correlated() ? match_with_search<true> : match_with_search<false>;
}

} // namespace

size_t load_search_kernel(gpu::device& gpu, const shot_matcher& matcher, size_t shared_bytes) {
    return gpu::load_kernel(gpu, search_kernel_for(matcher), device_decoder::num_threads,
                            shared_bytes);
}

void launch_search_kernel(gpu::queue& queue, const shot_matcher& matcher, const batch& shots,
                          const search_inputs& inputs, const search_grid& grid,
                          const spare_workspaces& spares) {
    const auto num_blocks =
        static_cast<unsigned>(std::min<size_t>(grid.num_blocks, shots.num_shots));
    search_kernel_for(matcher)<<<num_blocks, device_decoder::num_threads, grid.layout.small_bytes,
                                 queue.stream()>>>(matcher, shots, inputs, grid, spares);
    gpu::check(cudaGetLastError(), "launching the matching kernel");
}

} // namespace gr::qec::decode::matching
