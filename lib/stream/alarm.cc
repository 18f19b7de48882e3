// Implements alarms with one thread for the whole process, which starts with the first alarm.

#include "stream/alarm.h"

#include "util/per_process.h"
#include "util/thread_pool.h"

#include <sys/prctl.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

namespace gr::qec::stream {
namespace {

/// One thread's alarm.
struct thread_alarm {
    std::chrono::steady_clock::time_point time;
    std::function<void()> wake;

    ~thread_alarm();
};

/// The alarms that are set, and the thread that rings them.
class alarm_clock {
public:
    /// Sets the alarm for `time`, unless it is already set for that time or an earlier one.
    void set(thread_alarm& alarm, std::chrono::steady_clock::time_point time,
             std::function<void()>& wake) {
        std::unique_lock lock(d_mutex);
        if (!d_thread)
            d_thread.emplace(1).post([this](size_t) { run_timer_loop(); });
        if (std::ranges::count(d_pending, &alarm) == 0)
            d_pending.push_back(&alarm);
        else if (alarm.time <= time)
            return;
        alarm.time = time;
        alarm.wake.swap(wake);
        const bool is_next = earliest() == &alarm;
        lock.unlock();
        if (is_next)
            d_changed.notify_one();
    }

    void cancel(thread_alarm& alarm) {
        const std::lock_guard lock(d_mutex);
        std::erase(d_pending, &alarm);
    }

private:
    thread_alarm* earliest() const { return std::ranges::min(d_pending, {}, &thread_alarm::time); }

    /// This is the thread's body. It calls each alarm's `wake` when its time comes.
    [[noreturn]] void run_timer_loop() {
        // By default, Linux lets a sleep last 50 microseconds too long.
        prctl(PR_SET_TIMERSLACK, 1);
        for (std::unique_lock lock(d_mutex);;) {
            d_changed.wait(lock, [this] { return !d_pending.empty(); });
            thread_alarm* next = earliest();
            if (const auto time = next->time; std::chrono::steady_clock::now() < time) {
                d_changed.wait_until(lock, time);
            } else {
                next->wake();
                std::erase(d_pending, next);
            }
        }
    }

    /// Guards the list, and the alarms in it.
    std::mutex d_mutex;
    std::condition_variable d_changed;
    std::vector<thread_alarm*> d_pending;
    /// A pool's thread does not inherit the CPU core to which a block may be pinned.
    std::optional<util::thread_pool> d_thread;
};

thread_alarm::~thread_alarm() { util::per_process<alarm_clock>().cancel(*this); }

} // namespace

void set_alarm(std::chrono::steady_clock::time_point time, std::function<void()> wake) {
    thread_local thread_alarm own;
    util::per_process<alarm_clock>().set(own, time, wake);
}

} // namespace gr::qec::stream
