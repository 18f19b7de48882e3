// Atomic operations on plain words that threads, kernels and processes share, and a clock. All of
// them compile for both back ends.
//
// Ordering is free on the host, but costs a trip over the bus on a GPU. So load_relaxed() and
// store_relaxed() are ordered on the host, while on a GPU only fence() orders them.

#pragma once

#include <gnuradio/qec/gpu/team.h>

#ifdef __CUDACC__
#include <cuda/atomic>
#endif

#include <chrono>
#include <cstdint>

namespace gr::qec::gpu::detail {

/// The threads that an operation is atomic and ordered for: those of one GPU, or also those of the
/// host and of other GPUs. Host code ignores it.
enum class scope { device, system };

#ifdef __CUDACC__
/// Returns a cuda::atomic_ref to the word, at the given scope.
template <scope Scope, class T>
__device__ auto atomic_ref_to(const T& word) {
    constexpr cuda::thread_scope cuda_scope =
        Scope == scope::system ? cuda::thread_scope_system : cuda::thread_scope_device;
    return cuda::atomic_ref<T, cuda_scope>(const_cast<T&>(word));
}
#endif

/// Loads the word with acquire ordering.
template <scope Scope = scope::system, class T>
QEC_HOST_DEVICE T acquire(const T& word) {
#ifdef __CUDA_ARCH__
    return atomic_ref_to<Scope>(word).load(cuda::memory_order_acquire);
#else
    return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
#endif
}

/// Stores the value with release ordering.
template <scope Scope = scope::system, class T>
QEC_HOST_DEVICE void release(T& word, std::common_type_t<T> value) {
#ifdef __CUDA_ARCH__
    atomic_ref_to<Scope>(word).store(value, cuda::memory_order_release);
#else
    __atomic_store_n(&word, value, __ATOMIC_RELEASE);
#endif
}

/// Loads the word, with relaxed ordering on a GPU and acquire ordering on the host.
template <scope Scope = scope::system, class T>
QEC_HOST_DEVICE T load_relaxed(const T& word) {
#ifdef __CUDA_ARCH__
    return atomic_ref_to<Scope>(word).load(cuda::memory_order_relaxed);
#else
    return acquire(word);
#endif
}

/// Stores the value at system scope, with relaxed ordering on a GPU and release ordering on the
/// host.
template <class T>
QEC_HOST_DEVICE void store_relaxed(T& word, std::common_type_t<T> value) {
#ifdef __CUDA_ARCH__
    atomic_ref_to<scope::system>(word).store(value, cuda::memory_order_relaxed);
#else
    release(word, value);
#endif
}

/// Orders a GPU thread's relaxed accesses, at system scope. It does nothing on the host, where they
/// are already ordered.
QEC_HOST_DEVICE inline void fence() {
#ifdef __CUDA_ARCH__
    cuda::atomic_thread_fence(cuda::memory_order_acq_rel, cuda::thread_scope_system);
#endif
}

/// Stores `desired` if the word equals `expected`, and returns whether it did. If not, it sets
/// `expected` to the word's value. It is relaxed, and atomic only among the threads of one device.
template <class T>
QEC_HOST_DEVICE bool compare_exchange(T& word, T& expected, std::common_type_t<T> desired) {
#ifdef __CUDA_ARCH__
    return atomic_ref_to<scope::device>(word).compare_exchange_strong(expected, desired,
                                                                      cuda::memory_order_relaxed);
#else
    return __atomic_compare_exchange_n(&word, &expected, desired, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
#endif
}

/// Tries to take a lock that the threads of one device share, and returns whether it did. The word
/// is 0 while the lock is free and 1 while it is held. To unlock it, call release() with 0.
QEC_HOST_DEVICE inline bool try_lock(uint32_t& word) {
#ifdef __CUDA_ARCH__
    return atomic_ref_to<scope::device>(word).exchange(1, cuda::memory_order_acquire) == 0;
#else
    return __atomic_exchange_n(&word, 1, __ATOMIC_ACQUIRE) == 0;
#endif
}

/// Returns the time by the caller's own clock: the GPU's global timer, or the host's steady clock.
/// Times from different devices cannot be compared.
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
