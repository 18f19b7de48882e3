// Runs background tasks, such as the compilation of a kernel, on one thread pool for the whole
// process, and makes the process wait for them when it exits.

#include "util/background.h"

#include "util/thread_pool.h"

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <utility>

namespace gr::qec::util {
namespace {

/// The number of background tasks that are queued or running.
std::atomic<int> num_background_tasks = 0;
/// The process whose tasks are counted. A forked child has none of its parent's threads.
std::atomic<pid_t> background_process = 0;

/// Waits for all background tasks when it is destroyed.
struct exit_guard {
    ~exit_guard() { await_background(); }
};

/// Gives the thread that loads this library an exit_guard, because that is nearly always the thread
/// that exits. The guard is thread-local since exit() destroys its own thread's objects before any
/// static object that a task may be using, such as NVRTC's.
const bool is_exit_guarded = [] {
    thread_local const exit_guard guard;
    return true;
}();

/// Returns this process's pool, which is never destroyed. A forked child gets a new one. A task may
/// take as much memory as a compiler, so only one runs for each CPU core.
thread_pool& background_pool() {
    static std::mutex mutex;
    static thread_pool* pool = nullptr;
    const std::lock_guard lock(mutex);
    if (background_process.exchange(getpid()) != getpid()) {
        num_background_tasks = 0;
        pool = new thread_pool(num_cores());
    }
    return *pool;
}

} // namespace

void run_in_background(std::function<void()> task) {
    thread_pool& pool = background_pool();
    ++num_background_tasks;
    const auto count_finished = [] {
        --num_background_tasks;
        num_background_tasks.notify_all();
    };
    try {
        pool.post([task = std::move(task), count_finished](size_t /*thread*/) mutable {
            std::exchange(task, nullptr)();
            count_finished();
        });
    } catch (...) {
        count_finished();
        throw;
    }
}

bool has_background_tasks() { return background_process == getpid() && num_background_tasks != 0; }

void await_background() {
    for (int remaining = 0;
         background_process == getpid() && (remaining = num_background_tasks) != 0;)
        num_background_tasks.wait(remaining);
}

} // namespace gr::qec::util
