#pragma once

#include "decode/api/results.h"
#include "decode/common/grid.h"

// The teams that a plain_decoder runs on.

namespace gr::qec::decode {

struct one_thread {
    QEC_HOST_DEVICE static uint32_t rank() { return 0; }
    QEC_HOST_DEVICE static uint32_t size() { return 1; }
    QEC_HOST_DEVICE static void sync() {}
    QEC_HOST_DEVICE static bool any(bool mine) { return mine; }
    QEC_HOST_DEVICE static int64_t sum(int64_t mine) { return mine; }
    QEC_HOST_DEVICE static uint64_t least(uint64_t mine) { return mine; }
    QEC_HOST_DEVICE static bool should_stop(gpu::stop_view stop, uint32_t, uint32_t) {
        return stop.raised();
    }
};

#ifdef __CUDACC__
struct thread_block {
    unsigned long long* total;

    __device__ uint32_t rank() const { return threadIdx.x; }
    __device__ uint32_t size() const { return blockDim.x; }
    __device__ void sync() const { __syncthreads(); }
    __device__ bool any(bool mine) const { return __syncthreads_or(mine) != 0; }

    __device__ int64_t sum(int64_t mine) const {
        if (rank() == 0)
            *total = 0;
        sync();
        if (mine != 0)
            atomicAdd(total, static_cast<unsigned long long>(mine));
        sync();
        return static_cast<int64_t>(*total);
    }

    __device__ bool should_stop(gpu::stop_view stop, uint32_t step, uint32_t interval) const {
        return step % interval == 0 && any(rank() == 0 && stop.raised());
    }
};

/// A kernel's whole work: calls `decode` with each shot that its block draws, until that is false.
template <class Decode>
__device__ void draw_shots(const thread_block& team, const grid& shape, const batch& shots,
                           Decode decode) {
    constexpr uint32_t shots_per_stop_check = 16;
    __shared__ uint32_t ticket;
    const uint64_t began = gpu::detail::nanoseconds();
    for (uint32_t count = 1; !team.should_stop(shots.stop, count, shots_per_stop_check); ++count) {
        if (team.rank() == 0)
            ticket = shot_to_do(shots, atomicAdd(&shape.tickets->next_shot, 1));
        team.sync();
        const uint32_t shot = ticket;
        if (shot >= shots.num_shots || !decode(shot))
            break;
    }
    if (team.rank() == 0)
        leave(shape, shots, began);
}
#endif

} // namespace gr::qec::decode
