#pragma once

// What the matching kernels share: how their one-warp blocks take work and spare workspaces. A
// workspace is the scratch memory in which a warp matches one shot. The spare ones are a few large
// workspaces that all warps share, for shots that outgrow a warp's own.

#include "decode/matching/device_decoder.h"
#include "decode/matching/kernels.h"

namespace gr::qec::decode::matching {

/// Waits for a spare workspace, and calls `use` with it. It does nothing if the batch is stopped
/// first.
template <class Use>
__device__ void with_spare_workspace(const spare_workspaces& spares, gpu::stop_view stop, Use use) {
    constexpr uint32_t max_sleep_nanoseconds = 1'000'000;
    using lanes = gpu::warp_lanes;
    uint32_t index = blockIdx.x % spares.count;
    for (uint32_t sleep = 256; lanes::rank() == 0 && !gpu::detail::try_lock(spares.locks[index]);) {
        __nanosleep(sleep);
        sleep = min(max_sleep_nanoseconds, sleep + sleep / 4);
        index = (index + 1) % spares.count;
        // Reading the stop flag is slow, so a warp does it only after it has tried every workspace.
        if (index == blockIdx.x % spares.count && stop.raised()) {
            index = absent;
            break;
        }
    }
    index = lanes::shuffle(index, 0);
    if (index == absent)
        return;
    lanes::sync();
    use(workspace::in(spares.layout, spares.memory + index * spares.layout.total_bytes()));
    __threadfence();
    gpu::on_leader<lanes>(
        [&] { gpu::detail::release<gpu::detail::scope::device>(spares.locks[index], 0); });
}

/// Decodes a shot in a spare workspace. That is rare, so its code is kept apart from the caller's.
template <bool IsCorrelated>
__device__ __noinline__ void decode_in_spare(const shot_matcher& matcher, const batch& shots,
                                             uint32_t shot, search_inputs inputs,
                                             const spare_workspaces& spares) {
    with_spare_workspace(spares, shots.stop, [&](const workspace& memory) {
        decode_with_search<gpu::warp_lanes, IsCorrelated>(matcher, shots, shot, memory, inputs);
    });
}

/// Calls `work(task)` with tasks from the counter, until all are taken or the batch is stopped. The
/// last block to finish leaves the counter as the next launch expects it.
template <class Work>
__device__ void claim_tasks(work_counter& counter, uint32_t num_tasks, gpu::stop_view stop,
                            Work work) {
    // Reads of the stop flag queue up on the bus, so one block reads it and ends the work for all.
    constexpr uint32_t tasks_per_stop_check = 256;
    using lanes = gpu::warp_lanes;
    if (num_tasks == 0)
        return;
    for (;;) {
        uint32_t task = 0;
        if (lanes::rank() == 0) {
            task = atomicAdd(&counter.next_shot, 1);
            if (task % tasks_per_stop_check == tasks_per_stop_check - 1 && stop.raised())
                atomicMax(&counter.next_shot, num_tasks);
        }
        task = lanes::shuffle(task, 0);
        if (task >= num_tasks)
            break;
        lanes::sync();
        work(task);
    }
    __threadfence();
    if (lanes::rank() == 0 && atomicInc(&counter.blocks_done, gridDim.x - 1) == gridDim.x - 1)
        counter.next_shot = 0;
}

} // namespace gr::qec::decode::matching
