// The CUDA kernel of belief matching's first stage. Every shot takes equally long, so the blocks
// share the to-do list in a fixed way.

#include "decode/matching/belief/kernel.h"

#include "decode/common/teams.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::matching::belief {
namespace {

template <bool UsesSharedMemory>
__global__
__launch_bounds__(max_threads) void weigh_edges(const __grid_constant__ propagation_view problem,
                                                const __grid_constant__ propagation_launch launch,
                                                const __grid_constant__ batch shots) {
    constexpr uint32_t shots_per_stop_check = 64;
    extern __shared__ __align__(16) int16_t shared_llrs[];
    __shared__ phi_tables tables;
    const thread_block team{};
    for_each_index(team, sizeof(tables) / sizeof(uint32_t), [&](uint32_t word) {
        reinterpret_cast<uint32_t*>(&tables)[word] =
            reinterpret_cast<const uint32_t*>(problem.tables)[word];
    });
    int16_t* scratch =
        UsesSharedMemory ? shared_llrs : launch.scratch + blockIdx.x * problem.num_scratch_llrs();
    const size_t num_tasks = num_to_do(shots);
    // Reading the stop flag is slow, so the blocks take turns.
    uint32_t count = blockIdx.x;
    for (size_t task = blockIdx.x;
         task < num_tasks && !team.should_stop(shots.stop, ++count, shots_per_stop_check);
         task += gridDim.x) {
        const size_t shot = shot_to_do(shots, task);
        problem.weigh_edges(team, tables, problem.priors,
                            shots.detectors + shot * problem.syndrome_map.detector_bytes, scratch,
                            launch.weights + shot * problem.num_edges);
    }
}

auto* kernel_for(const propagation_launch& launch) {
    return launch.shared_bytes > 0 ? weigh_edges<true> : weigh_edges<false>;
}

} // namespace

propagation_launch plan_launch(gpu::device& gpu, const propagation_view& problem) {
    // The first layers are the largest, and have about twice the mean number of checks.
    const size_t mean_layer =
        util::ceil_div(problem.syndrome_map.num_checks, std::max(problem.num_layers, 1U));
    const size_t num_threads = util::round_up<size_t>(2 * mean_layer * problem.lanes_per_check, 32);
    propagation_launch launch{
        .num_threads = static_cast<uint32_t>(std::clamp<size_t>(num_threads, 32, max_threads))};
    const size_t scratch_bytes = problem.num_scratch_llrs() * sizeof(int16_t);
    if (fits_in_shared_memory(scratch_bytes + sizeof(phi_tables), gpu))
        launch.shared_bytes = scratch_bytes;
    launch.num_blocks =
        gpu.properties().num_processors *
        gpu::load_kernel(gpu, kernel_for(launch), launch.num_threads, launch.shared_bytes);
    return launch;
}

void launch_kernel(gpu::queue& queue, const propagation_view& problem,
                   const propagation_launch& launch, const batch& shots) {
    const auto num_blocks =
        static_cast<unsigned>(std::min<size_t>(launch.num_blocks, shots.num_shots));
    kernel_for(launch)<<<num_blocks, launch.num_threads, launch.shared_bytes, queue.stream()>>>(
        problem, launch, shots);
    gpu::check(cudaGetLastError(), "launching belief matching");
}

} // namespace gr::qec::decode::matching::belief
