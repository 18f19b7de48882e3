#pragma once

#include <gnuradio/qec/api.h>

#include <type_traits>

namespace gr::qec::gpu {

/// The threads that run a function together: a thread block, or one thread on the host back end.
struct team {
    unsigned rank = 0;
    unsigned size = 1;

    /// A barrier. Says whether any thread passed true.
    QEC_HOST_DEVICE bool sync(bool vote = false) const {
#ifdef __CUDA_ARCH__
        return __syncthreads_or(vote) != 0;
#else
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        return vote;
#endif
    }
};

namespace detail {

QEC_HOST_DEVICE inline team whole_block() {
#ifdef __CUDA_ARCH__
    return {threadIdx.x, blockDim.x};
#else
    return {};
#endif
}

/// A function's `num_threads`, or 0 if it has none and so runs on one thread.
template <class Function, class = void>
inline constexpr unsigned team_size_of = 0;
template <class Function>
inline constexpr unsigned team_size_of<Function, std::void_t<decltype(Function::num_threads)>> =
    Function::num_threads;

} // namespace detail
} // namespace gr::qec::gpu
