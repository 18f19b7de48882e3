#pragma once

#include <gnuradio/qec/gpu/team.h>

#ifdef __CUDACC__
#include <cuda/atomic>
#endif

#include <chrono>
#include <cstdint>

// Words that threads, kernels and processes share. Ordering is free on the host and costs a trip
// over the bus on a GPU, so load_relaxed() and store_relaxed() are ordered on the host, and on a
// GPU only by fence().

namespace gr::qec::gpu::detail {

enum class scope { device, system };

#ifdef __CUDACC__
template <scope Scope, class T>
__device__ auto atomic_ref_to(const T& word) {
    constexpr cuda::thread_scope cuda_scope =
        Scope == scope::system ? cuda::thread_scope_system : cuda::thread_scope_device;
    return cuda::atomic_ref<T, cuda_scope>(const_cast<T&>(word));
}
#endif

template <scope Scope = scope::system, class T>
QEC_HOST_DEVICE T acquire(const T& word) {
#ifdef __CUDA_ARCH__
    return atomic_ref_to<Scope>(word).load(cuda::memory_order_acquire);
#else
    return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
#endif
}

template <scope Scope = scope::system, class T>
QEC_HOST_DEVICE void release(T& word, std::common_type_t<T> value) {
#ifdef __CUDA_ARCH__
    atomic_ref_to<Scope>(word).store(value, cuda::memory_order_release);
#else
    __atomic_store_n(&word, value, __ATOMIC_RELEASE);
#endif
}

template <scope Scope = scope::system, class T>
QEC_HOST_DEVICE T load_relaxed(const T& word) {
#ifdef __CUDA_ARCH__
    return atomic_ref_to<Scope>(word).load(cuda::memory_order_relaxed);
#else
    return acquire(word);
#endif
}

template <class T>
QEC_HOST_DEVICE void store_relaxed(T& word, std::common_type_t<T> value) {
#ifdef __CUDA_ARCH__
    atomic_ref_to<scope::system>(word).store(value, cuda::memory_order_relaxed);
#else
    release(word, value);
#endif
}

QEC_HOST_DEVICE inline void fence() {
#ifdef __CUDA_ARCH__
    cuda::atomic_thread_fence(cuda::memory_order_acq_rel, cuda::thread_scope_system);
#endif
}

/// Compare and swap, among the threads of one device. If it fails, `expected` is what was there.
template <class T>
QEC_HOST_DEVICE bool swap_if(T& word, T& expected, std::common_type_t<T> desired) {
#ifdef __CUDA_ARCH__
    return atomic_ref_to<scope::device>(word).compare_exchange_strong(expected, desired,
                                                                      cuda::memory_order_relaxed);
#else
    return __atomic_compare_exchange_n(&word, &expected, desired, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
#endif
}

/// Sets a word of 0 to 1, among the threads of one device. release() of 0 unlocks it.
QEC_HOST_DEVICE inline bool try_lock(uint32_t& word) {
#ifdef __CUDA_ARCH__
    return atomic_ref_to<scope::device>(word).exchange(1, cuda::memory_order_acquire) == 0;
#else
    return __atomic_exchange_n(&word, 1, __ATOMIC_ACQUIRE) == 0;
#endif
}

/// By the clock of the device that asks.
QEC_HOST_DEVICE inline uint64_t nanoseconds() {
#ifdef __CUDA_ARCH__
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
#else
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
#endif
}

} // namespace gr::qec::gpu::detail
