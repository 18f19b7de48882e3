// The backoff of host threads that poll for work.

#pragma once

#include <gnuradio/qec/gpu/detail/atomics.h>

#include <algorithm>
#include <thread>

namespace gr::qec::gpu::detail {

/// Paces a host thread that polls, in three phases after it last found work. First the thread
/// spins. Then it yields its CPU core between polls. Then it sleeps for an eighth of the time that
/// it has been idle, but for a millisecond at most.
class backoff {
public:
    backoff() = default;
    /// With `never_sleeps`, the thread always spins, and neither yields nor sleeps.
    explicit backoff(bool never_sleeps) : d_never_sleeps(never_sleeps) {}

    /// Call this after every poll. When it is time to sleep, it calls `sleep(duration)`, which may
    /// return early.
    template <class Sleep>
    void after_poll(bool found_work, Sleep sleep) {
        constexpr uint64_t num_spin_polls = 64;
        constexpr std::chrono::nanoseconds yield_time = std::chrono::microseconds(200);
        constexpr std::chrono::nanoseconds max_sleep = std::chrono::milliseconds(1);
        d_num_polls = found_work ? 0 : d_num_polls + 1;
        if (d_never_sleeps || d_num_polls < num_spin_polls)
            return;
        if (d_num_polls == num_spin_polls)
            d_idle_since = nanoseconds();
        const uint64_t now = nanoseconds();
        const std::chrono::nanoseconds idle(now - d_idle_since);
        // A yield to a busy thread loses the core for a whole turn of the operating system's
        // scheduler, whereas a sleeper would be woken ahead of that thread. So after a slow yield,
        // this thread sleeps instead of yielding for a while.
        constexpr uint64_t slow_yield_ns = 500'000;
        constexpr uint64_t sleep_only_ns = 50'000'000;
        thread_local uint64_t sleep_only_until = 0;
        if (idle >= yield_time || now < sleep_only_until)
            return sleep(std::min(idle / 8, max_sleep));
        std::this_thread::yield();
        if (const uint64_t resumed = nanoseconds(); resumed - now > slow_yield_ns)
            sleep_only_until = resumed + sleep_only_ns;
    }

    /// Call this after every poll. It sleeps with std::this_thread::sleep_for().
    void after_poll(bool found_work) {
        after_poll(found_work, [](auto time) { std::this_thread::sleep_for(time); });
    }

private:
    bool d_never_sleeps = false;
    /// The number of consecutive polls that found no work.
    uint64_t d_num_polls = 0;
    /// The time, by nanoseconds(), at which the thread stopped spinning.
    uint64_t d_idle_since = 0;
};

} // namespace gr::qec::gpu::detail
