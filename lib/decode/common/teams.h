#pragma once

// A team is the group of threads that decodes one shot together: a single thread on the host, or a
// thread block on a GPU. BP and OSD take it as a template parameter, so that
// one implementation serves both back ends. All threads of a team must make each call together,
// except for rank() and size().

#include "decode/api/results.h"
#include "decode/common/grid.h"

namespace gr::qec::decode {

/// The team of one host thread, for which every reduction returns its argument.
struct one_thread {
    QEC_HOST_DEVICE static uint32_t rank() { return 0; }
    QEC_HOST_DEVICE static uint32_t size() { return 1; }
    QEC_HOST_DEVICE static void sync() {}
    QEC_HOST_DEVICE static bool any(bool value) { return value; }
    QEC_HOST_DEVICE static int64_t sum(int64_t value) { return value; }
    QEC_HOST_DEVICE static uint64_t reduce_min(uint64_t value) { return value; }
    QEC_HOST_DEVICE static bool should_stop(gpu::stop_view stop, uint32_t, uint32_t) {
        return stop.raised();
    }
};

/// Calls `body` with this thread's share of the indices below `count`. It has no barrier.
template <class Team, class Body>
QEC_HOST_DEVICE void for_each_index(const Team& team, uint32_t count, Body body) {
    for (uint32_t index = team.rank(); index < count; index += team.size())
        body(index);
}

#ifdef __CUDACC__
/// The team of all threads in a CUDA block.
struct thread_block {
    /// A word of shared memory in which sum() accumulates.
    unsigned long long* total;

    __device__ uint32_t rank() const { return threadIdx.x; }
    __device__ uint32_t size() const { return blockDim.x; }
    __device__ void sync() const { __syncthreads(); }
    /// Returns whether any thread passed true. It is also a barrier.
    __device__ bool any(bool value) const { return __syncthreads_or(value) != 0; }

    /// Returns the sum of all threads' values. A barrier must separate two calls.
    __device__ int64_t sum(int64_t value) const {
        if (rank() == 0)
            *total = 0;
        sync();
        if (value != 0)
            atomicAdd(total, static_cast<unsigned long long>(value));
        sync();
        return static_cast<int64_t>(*total);
    }

    /// Returns to all threads whether the stop flag is raised. Reading the flag is slow, so this
    /// returns false unless `step` is a multiple of `interval`.
    __device__ bool should_stop(gpu::stop_view stop, uint32_t step, uint32_t interval) const {
        return step % interval == 0 && any(rank() == 0 && stop.raised());
    }
};

/// The main loop of a kernel. It takes shots from the work counter and calls `decode(shot)` with
/// each, until none is left, the batch is stopped, or `decode` returns false.
template <class Decode>
__device__ void claim_and_decode_shots(const thread_block& team, const grid& config,
                                       const batch& shots, Decode decode) {
    constexpr uint32_t shots_per_stop_check = 16;
    __shared__ uint32_t claimed_shot;
    const uint64_t start_time = gpu::detail::nanoseconds();
    for (uint32_t count = 1; !team.should_stop(shots.stop, count, shots_per_stop_check); ++count) {
        if (team.rank() == 0)
            claimed_shot = shot_to_do(shots, atomicAdd(&config.counter->next_shot, 1));
        team.sync();
        const uint32_t shot = claimed_shot;
        if (shot >= shots.num_shots || !decode(shot))
            break;
    }
    if (team.rank() == 0)
        finish_block(config, shots, start_time);
}
#endif

} // namespace gr::qec::decode
