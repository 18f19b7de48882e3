// The CUDA kernel of belief matching's first stage, in which belief propagation gives the edges
// their weights. Every shot takes equally long, so the blocks share the tasks in a fixed way.

#include "decode/matching/belief/kernel.h"

#include "decode/common/teams.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::matching::belief {
namespace {

/// Runs belief propagation for each task, and writes the weights of the matching graph's edges.
template <class Tasks, bool UsesSharedMemory, bool MayVary>
__global__
__launch_bounds__(max_threads) void weigh_edges(const __grid_constant__ propagation_view problem,
                                                const __grid_constant__ propagation_launch launch,
                                                const __grid_constant__ Tasks tasks) {
    constexpr uint32_t shots_per_stop_check = 64;
    extern __shared__ __align__(16) int16_t shared_llrs[];
    __shared__ phi_tables tables;
    const thread_block team{};
    const uint32_t num_tasks = tasks.size();
    if (blockIdx.x >= num_tasks)
        return;
    for_each_index(team, sizeof(tables) / sizeof(uint32_t), [&](uint32_t word) {
        reinterpret_cast<uint32_t*>(&tables)[word] =
            reinterpret_cast<const uint32_t*>(problem.tables)[word];
    });
    int16_t* scratch =
        UsesSharedMemory ? shared_llrs : launch.scratch + blockIdx.x * problem.num_scratch_llrs();
    // Reading the stop flag is slow, so the blocks take turns.
    uint32_t count = blockIdx.x;
    for (size_t task = blockIdx.x;
         task < num_tasks && !team.should_stop(tasks.shots().stop, ++count, shots_per_stop_check);
         task += gridDim.x) {
        problem.weigh_edges<MayVary>(team, tables, tasks.shots(), tasks.at(problem, task), scratch,
                                     launch.weights);
    }
}

template <class Tasks>
auto* kernel_for(const propagation_view& problem, const propagation_launch& launch) {
    if (problem.has_varying_priors)
        return launch.shared_bytes > 0 ? weigh_edges<Tasks, true, true>
                                       : weigh_edges<Tasks, false, true>;
    return launch.shared_bytes > 0 ? weigh_edges<Tasks, true, false>
                                   : weigh_edges<Tasks, false, false>;
}

} // namespace

template <class Tasks>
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
        gpu.properties().num_processors * gpu::load_kernel(gpu, kernel_for<Tasks>(problem, launch),
                                                           launch.num_threads, launch.shared_bytes);
    return launch;
}

template <class Tasks>
void launch_kernel(gpu::queue& queue, const propagation_view& problem,
                   const propagation_launch& launch, const Tasks& tasks) {
    kernel_for<Tasks>(
        problem,
        launch)<<<launch.num_blocks, launch.num_threads, launch.shared_bytes, queue.stream()>>>(
        problem, launch, tasks);
    gpu::check(cudaGetLastError(), "launching belief matching");
}

template propagation_launch plan_launch<batch_tasks>(gpu::device&, const propagation_view&);
template void launch_kernel(gpu::queue&, const propagation_view&, const propagation_launch&,
                            const batch_tasks&);
template propagation_launch plan_launch<member_chunk>(gpu::device&, const propagation_view&);
template void launch_kernel(gpu::queue&, const propagation_view&, const propagation_launch&,
                            const member_chunk&);

} // namespace gr::qec::decode::matching::belief
