// Polls a condition until a deadline, while keeping at least half of the CPU cores free of such
// spinning threads.

#include "util/spin_wait.h"

#include "util/cpu_cores.h"

#include <atomic>
#include <memory>
#include <thread>

namespace gr::qec::util {

size_t max_spinning_threads() {
    static const size_t max_threads = num_cores() / 2;
    return max_threads;
}

bool spin_until(std::chrono::steady_clock::time_point deadline,
                const std::function<bool()>& is_over) {
    // The thread yields often enough to let another that needs this CPU core have it, but not at
    // every poll, because a yield delays the next one.
    constexpr std::chrono::microseconds yield_period(25);
    static std::atomic<size_t> num_spinning{0};
    const auto decrement = [](std::atomic<size_t>* count) { --*count; };
    const std::unique_ptr<std::atomic<size_t>, decltype(decrement)> count_guard(&num_spinning,
                                                                                decrement);
    if (num_spinning++ >= max_spinning_threads())
        return false;
    for (auto last_yield = std::chrono::steady_clock::now(); !is_over(); relax_cpu()) {
        const auto now = std::chrono::steady_clock::now();
        if (now >= deadline)
            return false;
        if (now - last_yield >= yield_period) {
            std::this_thread::yield();
            last_yield = now;
        }
    }
    return true;
}

} // namespace gr::qec::util
