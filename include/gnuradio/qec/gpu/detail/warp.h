// Warp-level operations that compile for both back ends.
//
// The warp is the first warp of a thread block, or a single thread on the host. Its lanes take
// every branch together and move data side by side. They leave decisions to the leader, which is
// lane 0. Every lane must make each call that synchronises, votes or copies.

#pragma once

#include <gnuradio/qec/gpu/detail/atomics.h>

#include <cstring>

#ifdef __CUDA_ARCH__
#define QEC_UNROLL _Pragma("unroll")
#else
#define QEC_UNROLL
#endif

namespace gr::qec::gpu::detail::warp {

#ifdef __CUDA_ARCH__
/// The number of lanes.
constexpr uint32_t size = 32;
#else
constexpr uint32_t size = 1;
#endif

/// Returns the caller's index in its block, which in the first warp is its lane.
QEC_HOST_DEVICE inline uint32_t rank() { return whole_block().rank; }

/// Waits for all lanes. It also keeps the compiler from moving memory accesses across it, which
/// lets a frame's bytes be read as any type.
QEC_HOST_DEVICE inline void sync() {
#ifdef __CUDA_ARCH__
    __syncwarp();
#else
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
#endif
}

/// Returns whether every lane passed true.
QEC_HOST_DEVICE inline bool all(bool vote) {
#ifdef __CUDA_ARCH__
    return __all_sync(~0U, vote) != 0;
#else
    return vote;
#endif
}

/// Returns the index of the lowest set bit. `bits` must not be 0.
template <class Bits>
QEC_HOST_DEVICE uint32_t lowest_set_bit(Bits bits) {
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(Bits) > sizeof(int))
        return __ffsll(static_cast<long long>(bits)) - 1;
    else
        return __ffs(static_cast<int>(bits)) - 1;
#else
    return __builtin_ctzll(bits);
#endif
}

/// Returns the leader's value to every lane. T is an integer or an enumeration of up to 32 bits.
template <class T>
QEC_HOST_DEVICE T from_leader(T value) {
#ifdef __CUDA_ARCH__
    return static_cast<T>(__shfl_sync(~0U, static_cast<uint32_t>(value), 0));
#else
    return value;
#endif
}

/// Calls `step` on the leader alone, between two barriers, and returns its result to every lane.
/// The result is void, or an integer or an enumeration of up to 32 bits.
template <class Step>
QEC_HOST_DEVICE auto run_on_leader(Step step) {
    using result = decltype(step());
    sync();
    if constexpr (std::is_void_v<result>) {
        if (rank() == 0)
            step();
        sync();
    } else {
        const result value = rank() == 0 ? step() : result{};
        sync();
        return from_leader(value);
    }
}

// On a GPU, the next two functions move whole 32-bit words. So both pointers must be aligned to 4
// bytes, and both buffers padded to a multiple of 4.

/// Copies from memory that the host or another kernel writes, using atomic loads on a GPU.
QEC_HOST_DEVICE inline void fetch(uint8_t* to, const uint8_t* from, uint32_t bytes) {
#ifdef __CUDA_ARCH__
    constexpr uint32_t loads_in_flight = 4;
    for (uint32_t first = 4 * rank(); first < bytes; first += 4 * size * loads_in_flight) {
        uint32_t words[loads_in_flight] = {};
        QEC_UNROLL
        for (uint32_t load = 0; load < loads_in_flight; ++load)
            if (const uint32_t offset = first + 4 * size * load; offset < bytes)
                words[load] = load_relaxed(*reinterpret_cast<const uint32_t*>(from + offset));
        QEC_UNROLL
        for (uint32_t load = 0; load < loads_in_flight; ++load)
            if (const uint32_t offset = first + 4 * size * load; offset < bytes)
                *reinterpret_cast<uint32_t*>(to + offset) = words[load];
    }
    sync();
#else
    std::memcpy(to, from, bytes);
#endif
}

/// Copies with ordinary loads and stores, from memory that nobody else is writing.
QEC_HOST_DEVICE inline void copy(uint8_t* to, const uint8_t* from, uint32_t bytes) {
#ifdef __CUDA_ARCH__
    for (uint32_t offset = 4 * rank(); offset < bytes; offset += 4 * size)
        *reinterpret_cast<uint32_t*>(to + offset) =
            *reinterpret_cast<const uint32_t*>(from + offset);
    sync();
#else
    std::memcpy(to, from, bytes);
#endif
}

} // namespace gr::qec::gpu::detail::warp
