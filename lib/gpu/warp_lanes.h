// Warp collectives for algorithms that one warp runs, and that the host runs with a single lane.

#pragma once

#include <gnuradio/qec/gpu/detail/warp.h>

/// Keeps nvcc from unrolling the next loop. A loop that usually runs once is quicker and smaller
/// so.
#ifdef __CUDA_ARCH__
#define QEC_KEEP_LOOP _Pragma("unroll 1")
#else
#define QEC_KEEP_LOOP
#endif

namespace gr::qec::gpu {

/// The lanes of a block that has one warp, or the single lane of a host thread. Algorithms take it
/// as their template parameter `Lanes`, so that tests can substitute a simulated warp. All lanes
/// must make each call together, and only sync() orders their memory accesses.
struct warp_lanes {
    static constexpr uint32_t size = detail::warp::size;

    QEC_HOST_DEVICE static uint32_t rank() { return detail::warp::rank(); }
    QEC_HOST_DEVICE static void sync() { detail::warp::sync(); }

    /// Returns a mask in which each lane's bit is its vote.
    QEC_HOST_DEVICE static uint32_t ballot(bool vote) {
#ifdef __CUDA_ARCH__
        return __ballot_sync(~0U, vote);
#else
        return vote ? 1 : 0;
#endif
    }

    /// Returns the minimum of all lanes' values.
    QEC_HOST_DEVICE static uint32_t reduce_min(uint32_t value) {
#if __CUDA_ARCH__ >= 800
        value = __reduce_min_sync(~0U, value);
#elif defined(__CUDA_ARCH__)
        for (uint32_t distance = 1; distance < size; distance *= 2)
            value = min(value, __shfl_xor_sync(~0U, value, distance));
#endif
        return value;
    }

    /// Returns the sum of all lanes' values.
    QEC_HOST_DEVICE static uint32_t reduce_add(uint32_t value) {
#if __CUDA_ARCH__ >= 800
        value = __reduce_add_sync(~0U, value);
#elif defined(__CUDA_ARCH__)
        for (uint32_t distance = 1; distance < size; distance *= 2)
            value += __shfl_xor_sync(~0U, value, distance);
#endif
        return value;
    }

    /// Returns the value that the lane numbered `lane` passed.
    template <class T>
    QEC_HOST_DEVICE static T shuffle(T value, [[maybe_unused]] uint32_t lane) {
#ifdef __CUDA_ARCH__
        return __shfl_sync(~0U, value, lane);
#else
        return value;
#endif
    }
};

/// Returns the smaller of two values, as std::min() does in host code.
template <class T>
QEC_HOST_DEVICE constexpr T smaller(T first, T second) {
    return second < first ? second : first;
}

/// Returns the larger of two values, as std::max() does in host code.
template <class T>
QEC_HOST_DEVICE constexpr T larger(T first, T second) {
    return first > second ? first : second;
}

#ifdef __CUDACC__
/// This many registers for each thread let a multiprocessor hold 32 blocks of one warp, which is
/// the most that any GPU takes.
constexpr int one_warp_max_registers = 64;

/// Returns the start of the block's dynamic shared memory, which is aligned to 16 bytes.
template <class T = uint8_t>
__device__ T* shared_scratch() {
    extern __shared__ uint4 dynamic_shared_memory[];
    return reinterpret_cast<T*>(dynamic_shared_memory);
}
#endif

/// Returns the number of set bits.
QEC_HOST_DEVICE inline uint32_t count_ones(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __popc(bits);
#else
    return __builtin_popcount(bits);
#endif
}

using detail::warp::lowest_set_bit;

/// Returns the sum of this lane's value and the values of all lower lanes.
template <class Lanes, class T>
QEC_HOST_DEVICE T inclusive_scan(T value) {
    for (uint32_t distance = 1; distance < Lanes::size; distance *= 2) {
        const T before = Lanes::shuffle(value, (Lanes::rank() - distance) % Lanes::size);
        value += Lanes::rank() >= distance ? before : 0;
    }
    return value;
}

/// Returns how many lanes below this one have their bit set in the mask.
template <class Lanes>
QEC_HOST_DEVICE uint32_t count_lower_lanes(uint32_t mask) {
    return count_ones(mask & ((1U << Lanes::rank()) - 1));
}

/// Returns the number of set bits in the words `word_at(0)` to `word_at(num_words - 1)`. For each
/// of the first `max_bits` of them, one lane calls `visit` with its number in that order and with
/// its position in the words. It ends with a barrier.
template <class Lanes, class Word, class Visit>
QEC_HOST_DEVICE uint32_t list_set_bits(uint32_t num_words, uint32_t max_bits, Word word_at,
                                       Visit visit) {
    uint32_t num_bits = 0;
    for (uint32_t first = 0; first < num_words; first += Lanes::size) {
        const uint32_t word = first + Lanes::rank();
        uint32_t bits = word < num_words ? word_at(word) : 0;
        if (Lanes::ballot(bits != 0) == 0)
            continue;
        const uint32_t end = num_bits + inclusive_scan<Lanes>(count_ones(bits));
        for (uint32_t at = end - count_ones(bits); bits != 0 && at < max_bits; bits &= bits - 1)
            visit(at++, 32 * word + lowest_set_bit(bits));
        num_bits = Lanes::shuffle(end, Lanes::size - 1);
    }
    Lanes::sync();
    return num_bits;
}

/// Returns all lanes' values combined. `combine` must be associative and commutative.
template <class Lanes, class T, class Combine>
QEC_HOST_DEVICE T reduce(T value, Combine combine) {
    for (uint32_t distance = 1; distance < Lanes::size; distance *= 2)
        value = combine(value, Lanes::shuffle(value, Lanes::rank() ^ distance));
    return value;
}

/// Calls `step` on lane 0 alone, between two barriers.
template <class Lanes, class Step>
QEC_HOST_DEVICE void on_leader(Step step) {
    Lanes::sync();
    if (Lanes::rank() == 0)
        step();
    Lanes::sync();
}

} // namespace gr::qec::gpu
