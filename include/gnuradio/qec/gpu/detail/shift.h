#pragma once

#include <gnuradio/qec/gpu/detail/backoff.h>

#include <functional>

// While any kernel runs, freeing memory or loading a kernel waits, whoever in the process asks for
// it. So a resident kernel works in shifts: it ends by the clock, and its successor, which is
// already waiting, takes over. Such a call then waits for two shifts at most, and not for ever.

namespace gr::qec::gpu {

enum class kernel_state : uint32_t { not_started, running, between_shifts, stopped };

namespace detail {

/// In host memory that the kernel reaches.
struct alignas(64) control_block {
    uint32_t state;
    uint32_t stop_request;
    uint64_t num_shifts;
    uint64_t num_received;
    uint64_t num_sent;
    uint64_t num_pushed_back;
};
static_assert(sizeof(control_block) == 64);

/// 67 ms. Shifts end at its multiples, so that those of all kernels end together.
constexpr uint64_t shift_nanoseconds = uint64_t{1} << 26;

/// What a resident kernel's first thread knows of its shift.
struct shift {
    control_block* control;
    uint64_t ends_at;
    uint64_t next_poll_at = 0;
    bool is_over = false;
    /// Set by a kernel that has asked to be launched again within this shift.
    bool goes_on = false;
    backoff host_backoff{}; // NOLINT(readability-redundant-member-init)

    /// True now and then, when it has looked for a stop request: the time for other chores that
    /// cost a trip over the bus.
    QEC_HOST_DEVICE bool glance() {
        // Seldom enough that the calls which a glance delays stay far below one in a hundred.
        constexpr uint64_t period_ns = 2'000'000;
        const uint64_t now = nanoseconds();
        if (now < next_poll_at)
            return false;
        next_poll_at = now + period_ns;
        is_over = now >= ends_at || load_relaxed(control->stop_request) != 0;
        return true;
    }

    QEC_HOST_DEVICE void after_poll([[maybe_unused]] bool found_work) {
#ifndef __CUDA_ARCH__
        host_backoff.after_poll(found_work);
#endif
    }
};

/// Starts a graph, by its graph::handle(), from a kernel that itself runs in one. Returns CUDA's
/// error code.
QEC_HOST_DEVICE inline int fire(void* graph) {
#ifdef __CUDA_ARCH__
    __threadfence();
    return cudaGraphLaunch(static_cast<cudaGraphExec_t>(graph), cudaStreamGraphFireAndForget);
#else
    (*static_cast<std::function<void()>*>(graph))();
    return 0;
#endif
}

/// Has the caller's graph run again once it, and what it fired, have ended.
QEC_HOST_DEVICE inline int relaunch() {
#ifdef __CUDA_ARCH__
    return cudaGraphLaunch(cudaGetCurrentGraphExec(), cudaStreamGraphTailLaunch);
#else
    return 0;
#endif
}

} // namespace detail
} // namespace gr::qec::gpu
