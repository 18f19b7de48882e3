// The time slices of a persistent kernel, and the control block by which the host stops and watches
// it.
//
// While any kernel runs, a call that frees memory or loads a kernel waits, whichever library in the
// process makes it. A kernel that never ended would hang that call. So a persistent kernel runs in
// time slices: each launch ends by the clock, and the next, which is already queued, takes over.
// Such a call then waits for two slices at most.

#pragma once

#include <gnuradio/qec/gpu/detail/backoff.h>

#include <functional>

namespace gr::qec::gpu {

/*!
 * \brief The state of a persistent kernel.
 *
 * The kernel runs in time slices, and is `between_shifts` from the end of one to the start of the
 * next.
 */
enum class kernel_state : uint32_t { not_started, running, between_shifts, stopped };

namespace detail {

/// The words that the host shares with one persistent kernel. They lie in pinned host memory.
struct alignas(64) control_block {
    /// A kernel_state.
    uint32_t state;
    /// The host sets this to 1 to make the kernel end its time slice early.
    uint32_t stop_request;
    /// The number of time slices that the kernel has finished.
    uint64_t num_slices;
    /// The numbers of messages that the kernel's mailbox has received, has sent, and could not send
    /// because the receiver's queue was full. The kernel updates them only now and then.
    uint64_t num_received;
    uint64_t num_sent;
    uint64_t num_pushed_back;
};
static_assert(sizeof(control_block) == 64);

/// The length of a time slice, 67 ms. Slices end at multiples of it, so that those of all kernels
/// end together.
constexpr uint64_t slice_nanoseconds = uint64_t{1} << 26;

/// The state of the current time slice. On a GPU, only the block's first thread keeps it up to
/// date.
struct time_slice {
    control_block* control;
    /// The time at which the slice ends, by nanoseconds().
    uint64_t ends_at;
    /// The earliest time at which the control block is read again.
    uint64_t next_poll_at = 0;
    /// Whether the kernel should return, because time is up or the host has asked it to.
    bool is_over = false;
    /// A kernel sets this when it has asked to be launched again within the same slice.
    bool will_relaunch = false;
    backoff host_backoff{}; // NOLINT(readability-redundant-member-init)

    /// Checks the deadline and the host's stop request, and updates `is_over`, but only once in 2
    /// ms. Returns whether it checked, which is also the time for other work that costs a trip over
    /// the bus.
    QEC_HOST_DEVICE bool poll_if_due() {
        // The period is long enough that a check delays far fewer than one call in a hundred.
        constexpr uint64_t period_ns = 2'000'000;
        const uint64_t now = nanoseconds();
        if (now < next_poll_at)
            return false;
        next_poll_at = now + period_ns;
        is_over = now >= ends_at || load_relaxed(control->stop_request) != 0;
        return true;
    }

    /// Call this after every poll for work. An idle host thread backs off, while a GPU keeps
    /// spinning.
    QEC_HOST_DEVICE void after_poll([[maybe_unused]] bool found_work) {
#ifndef __CUDA_ARCH__
        host_backoff.after_poll(found_work);
#endif
    }
};

/// Launches a graph, given its graph::handle(), and returns CUDA's error code. On a GPU this is a
/// fire-and-forget launch, so the calling kernel must itself run in a graph. On the host, the graph
/// runs to its end on the calling thread.
QEC_HOST_DEVICE inline int launch_graph(void* graph) {
#ifdef __CUDA_ARCH__
    __threadfence();
    return cudaGraphLaunch(static_cast<cudaGraphExec_t>(graph), cudaStreamGraphFireAndForget);
#else
    (*static_cast<std::function<void()>*>(graph))();
    return 0;
#endif
}

/// Tail-launches the caller's own graph, so that it runs again once it and the graphs that it
/// launched have ended. Returns CUDA's error code. It does nothing on the host, where the caller of
/// the kernel loops instead.
QEC_HOST_DEVICE inline int relaunch() {
#ifdef __CUDA_ARCH__
    return cudaGraphLaunch(cudaGetCurrentGraphExec(), cudaStreamGraphTailLaunch);
#else
    return 0;
#endif
}

} // namespace detail
} // namespace gr::qec::gpu
