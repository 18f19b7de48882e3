#include "util/background.h"

#include "util/thread_pool.h"

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <system_error>
#include <utility>

namespace gr::qec::util {
namespace {

std::atomic<int> num_in_background = 0;
/// The process whose tasks are counted. A forked child has none of its parent's threads.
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

/// This process's pool, which is never destroyed. A task may take as much memory as a compiler, so
/// only one runs for each CPU core.
thread_pool& background_pool() {
    static std::mutex mutex;
    static thread_pool* pool = nullptr;
    const std::lock_guard lock(mutex);
    if (background_process.exchange(getpid()) != getpid()) {
        num_in_background = 0;
        pool = new thread_pool(num_cores());
    }
    return *pool;
}

} // namespace

void run_in_background(std::function<void()> task) {
    thread_pool& pool = background_pool();
    ++num_in_background;
    const auto leave = [] {
        --num_in_background;
        num_in_background.notify_all();
    };
    try {
        pool.post([task = std::move(task), leave](size_t /*thread*/) mutable {
            std::exchange(task, nullptr)();
            leave();
        });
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
