// The GPU kernel of the ensemble's BP members, which are small decoders with perturbed priors. Each
// thread block takes tasks from a work counter, and runs them one at a time.

#include "decode/members/kernel.h"

#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::members {
namespace {

/// The team of a thread block, which may have several warps.
struct block_team : thread_block {
    /// The lanes of one warp, numbered within that warp whatever its position in the block.
    struct lanes : gpu::warp_lanes {
        __device__ static uint32_t rank() { return threadIdx.x % gpu_lanes; }
    };
};

/// One thread of each block calls this last. The last block to do so clears the work counter, and
/// publishes the time per shot. An ensemble's later launches have few shots or none, so a cheap
/// launch lowers that time only a little.
__device__ void finish_tasks(const grid& config, size_t num_shots, uint64_t start_time) {
    work_counter& counter = *config.counter;
    atomicAdd(&counter.busy_nanoseconds, gpu::detail::nanoseconds() - start_time);
    __threadfence();
    if (atomicInc(&counter.blocks_done, gridDim.x - 1) != gridDim.x - 1)
        return;
    counter.next_shot = 0;
    const uint64_t busy = atomicExch(&counter.busy_nanoseconds, 0);
    if (num_shots > 1) {
        const uint64_t earlier = gpu::detail::load_relaxed(*config.nanoseconds_per_shot);
        const uint64_t latest = busy / num_shots + 1;
        const uint64_t faded = earlier - earlier / 32;
        gpu::detail::store_relaxed(*config.nanoseconds_per_shot, latest > faded ? latest : faded);
    }
}

/// Runs the tasks, each of which is one member on one shot. A thread block takes one at a time. Its
/// scratch memory starts with `slow_size` units for the arrays that never go in shared memory.
template <bool IsInSharedMemory, bool MayVary>
__global__ __launch_bounds__(max_warps* gpu_lanes) void bp_member_kernel(
    const __grid_constant__ member_view model, size_t slow_size,
    const __grid_constant__ grid config, const __grid_constant__ member_tasks tasks) {
    // The stop flag is read once for about this many edges' worth of tasks.
    constexpr uint32_t edges_per_stop_check = 1 << 20;
    extern __shared__ scratch_unit shared_memory[];
    __shared__ uint32_t claimed_task;
    const auto num_tasks = static_cast<uint32_t>(tasks.size());
    if (num_tasks == 0)
        return;
    const uint64_t start_time = gpu::detail::nanoseconds();
    const block_team team{};
    auto* slow =
        reinterpret_cast<scratch_unit*>(config.scratch + blockIdx.x * config.scratch_words);
    const bp_member member(team, model, IsInSharedMemory ? shared_memory : slow + slow_size, slow);
    const uint32_t interval = 1 + edges_per_stop_check / (model.graph.num_edges + 4096);
    for (uint32_t count = 1; !team.should_stop(tasks.shots.stop, count, interval); ++count) {
        if (team.rank() == 0)
            claimed_task = atomicAdd(&config.counter->next_shot, 1);
        team.sync();
        if (claimed_task >= num_tasks || !member.template run<MayVary>(tasks, claimed_task))
            break;
    }
    if (team.rank() == 0)
        finish_tasks(config, tasks.shots.num_shots, start_time);
}

auto* kernel_for(const member_view& model, const grid& config) {
    if (model.has_varying_priors)
        return config.shared_bytes > 0 ? bp_member_kernel<true, true>
                                       : bp_member_kernel<false, true>;
    return config.shared_bytes > 0 ? bp_member_kernel<true, false> : bp_member_kernel<false, false>;
}

} // namespace

void launch(gpu::queue& queue, const member_view& model, size_t slow_size, const grid& config,
            const member_tasks& tasks) {
    kernel_for(
        model,
        config)<<<config.num_blocks, config.num_threads, config.shared_bytes, queue.stream()>>>(
        model, slow_size, config, tasks);
    gpu::check(cudaGetLastError(), "launching an ensemble's members");
}

size_t load(gpu::device& device, const member_view& model, const grid& config) {
    return gpu::load_kernel(device, kernel_for(model, config), config.num_threads,
                            config.shared_bytes);
}

} // namespace gr::qec::decode::members
