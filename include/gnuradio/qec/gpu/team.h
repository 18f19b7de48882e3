// The group of threads that runs a device function, in a form that compiles for both back ends.

#pragma once

#include <gnuradio/qec/api.h>

#include <type_traits>

namespace gr::qec::gpu {

/*!
 * \brief The threads that run a function together: a thread block, or one thread on the host back
 * end.
 */
struct team {
    /// The calling thread's index in the team.
    unsigned rank = 0;
    /// The number of threads in the team.
    unsigned size = 1;

    /*!
     * \brief Waits until every thread of the team has called it.
     * \param vote This thread's vote.
     * \return Whether any thread voted true.
     */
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

/// Returns the team of all threads in the caller's one-dimensional block.
QEC_HOST_DEVICE inline team whole_block() {
#ifdef __CUDA_ARCH__
    return {threadIdx.x, blockDim.x};
#else
    return {};
#endif
}

/// The `num_threads` that a function object declares, or 0 if it declares none and so runs on one
/// thread.
template <class Function, class = void>
inline constexpr unsigned team_size_of = 0;
template <class Function>
inline constexpr unsigned team_size_of<Function, std::void_t<decltype(Function::num_threads)>> =
    Function::num_threads;

} // namespace detail
} // namespace gr::qec::gpu
