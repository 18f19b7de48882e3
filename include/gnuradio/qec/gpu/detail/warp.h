#pragma once

#include <gnuradio/qec/gpu/detail/atomics.h>

#include <cstring>

#ifdef __CUDA_ARCH__
#define QEC_UNROLL _Pragma("unroll")
#else
#define QEC_UNROLL
#endif

// A block's first warp, or one host thread. Its threads take every branch together, move data side
// by side, and leave decisions to their leader.

namespace gr::qec::gpu::detail::warp {

#ifdef __CUDA_ARCH__
constexpr uint32_t size = 32;
#else
constexpr uint32_t size = 1;
#endif

QEC_HOST_DEVICE inline uint32_t rank() { return whole_block().rank; }

/// Also keeps the compiler from moving accesses across it, which lets frames be read as any type.
QEC_HOST_DEVICE inline void sync() {
#ifdef __CUDA_ARCH__
    __syncwarp();
#else
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
#endif
}

QEC_HOST_DEVICE inline bool all(bool vote) {
#ifdef __CUDA_ARCH__
    return __all_sync(~0U, vote) != 0;
#else
    return vote;
#endif
}

/// `bits` is not 0.
template <class Bits>
QEC_HOST_DEVICE uint32_t lowest_one(Bits bits) {
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(Bits) > sizeof(int))
        return __ffsll(static_cast<long long>(bits)) - 1;
    else
        return __ffs(static_cast<int>(bits)) - 1;
#else
    return __builtin_ctzll(bits);
#endif
}

/// For integers and enumerations of up to 32 bits.
template <class T>
QEC_HOST_DEVICE T from_leader(T value) {
#ifdef __CUDA_ARCH__
    return static_cast<T>(__shfl_sync(~0U, static_cast<uint32_t>(value), 0));
#else
    return value;
#endif
}

/// The leader takes the step, between two barriers, and all threads get its result.
template <class Step>
QEC_HOST_DEVICE auto once(Step step) {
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

// On a GPU, these two move whole aligned words.

/// Copies from memory that others write.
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
