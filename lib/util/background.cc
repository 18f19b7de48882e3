#include "util/background.h"

#include "util/cpu_cores.h"

#include <unistd.h>

#include <atomic>
#include <semaphore>
#include <system_error>
#include <thread>
#include <utility>

namespace gr::qec::util {
namespace {

std::atomic<int> num_in_background = 0;
/// A fork leaves the threads behind.
std::atomic<pid_t> background_process = 0;

struct exit_guard {
    ~exit_guard() { await_background(); }
};

/// exit() destroys its own thread's objects before any static one that a task may be using, such as
/// NVRTC's. The thread that loads this library is nearly always the one that exits.
const bool is_exit_guarded = [] {
    thread_local const exit_guard guard;
    return true;
}();

} // namespace

void run_in_background(std::function<void()> task) {
    if (background_process.exchange(getpid()) != getpid())
        num_in_background = 0;
    ++num_in_background;
    const auto leave = [] {
        --num_in_background;
        num_in_background.notify_all();
    };
    try {
        std::thread([task = std::move(task), leave]() mutable {
            // Each may take a compiler's memory, so only a few run at once.
            static std::counting_semaphore<> turns(static_cast<ptrdiff_t>(num_cores()));
            turns.acquire();
            std::exchange(task, nullptr)();
            turns.release();
            leave();
        }).detach();
    } catch (const std::system_error&) {
        leave();
        throw;
    }
}

void await_background() {
    for (int left = 0; background_process == getpid() && (left = num_in_background) != 0;)
        num_in_background.wait(left);
}

} // namespace gr::qec::util
