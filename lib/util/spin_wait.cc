#include "util/spin_wait.h"

#include "util/cpu_cores.h"

#include <atomic>
#include <memory>
#include <thread>

namespace gr::qec::util {

size_t max_spinning_threads() {
    static const size_t most = num_cores() / 2;
    return most;
}

bool spin_until(std::chrono::steady_clock::time_point deadline,
                const std::function<bool()>& is_over) {
    // Often enough to let a thread that needs this core have it; a yield itself delays the poll.
    constexpr std::chrono::microseconds yield_period(25);
    static std::atomic<size_t> num_awake{0};
    const auto leave = [](std::atomic<size_t>* count) { --*count; };
    const std::unique_ptr<std::atomic<size_t>, decltype(leave)> place(&num_awake, leave);
    if (num_awake++ >= max_spinning_threads())
        return false;
    for (auto yielded = std::chrono::steady_clock::now(); !is_over();) {
        const auto now = std::chrono::steady_clock::now();
        if (now >= deadline)
            return false;
        if (now - yielded >= yield_period) {
            std::this_thread::yield();
            yielded = now;
        }
    }
    return true;
}

} // namespace gr::qec::util
