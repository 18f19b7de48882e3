#pragma once

#include <gnuradio/qec/gpu/detail/warp.h>

namespace gr::qec::gpu {

/// A block of one warp, or one host thread, as a type, so that tests can put their own in its
/// place. All lanes make each call together, and only sync() orders their memory.
struct warp_lanes {
    static constexpr uint32_t size = detail::warp::size;

    QEC_HOST_DEVICE static uint32_t rank() { return detail::warp::rank(); }
    QEC_HOST_DEVICE static void sync() { detail::warp::sync(); }

    /// A bit for each lane.
    QEC_HOST_DEVICE static uint32_t ballot(bool vote) {
#ifdef __CUDA_ARCH__
        return __ballot_sync(~0U, vote);
#else
        return vote ? 1 : 0;
#endif
    }

    QEC_HOST_DEVICE static uint32_t least(uint32_t value) {
#if __CUDA_ARCH__ >= 800
        value = __reduce_min_sync(~0U, value);
#elif defined(__CUDA_ARCH__)
        for (uint32_t distance = 1; distance < size; distance *= 2)
            value = min(value, __shfl_xor_sync(~0U, value, distance));
#endif
        return value;
    }

    /// The value of that lane.
    template <class T>
    QEC_HOST_DEVICE static T from(T value, [[maybe_unused]] uint32_t lane) {
#ifdef __CUDA_ARCH__
        return __shfl_sync(~0U, value, lane);
#else
        return value;
#endif
    }
};

QEC_HOST_DEVICE inline uint32_t count_ones(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __popc(bits);
#else
    return __builtin_popcount(bits);
#endif
}

using detail::warp::lowest_one;

/// Of this lane's value and those before it.
template <class Lanes, class T>
QEC_HOST_DEVICE T inclusive_scan(T value) {
    for (uint32_t distance = 1; distance < Lanes::size; distance *= 2) {
        const T before = Lanes::from(value, (Lanes::rank() - distance) % Lanes::size);
        value += Lanes::rank() >= distance ? before : 0;
    }
    return value;
}

/// The first lane takes the step, between two barriers.
template <class Lanes, class Step>
QEC_HOST_DEVICE void on_leader(Step step) {
    Lanes::sync();
    if (Lanes::rank() == 0)
        step();
    Lanes::sync();
}

} // namespace gr::qec::gpu
