// Implements the thread pool and its parallel loop. Boost.Asio's pool supplies the task queue. The
// threads are started here, one at a time as tasks need them, and attach themselves to that queue.
// A parallel loop is a few tasks that take indices from a shared counter. A pool also works in a
// forked child, where it starts new threads.

#include "util/thread_pool.h"

#include "util/portable.h"

// Asio's stand-alone fences add nothing to its mutex, and ThreadSanitizer cannot follow them.
#define BOOST_ASIO_DISABLE_FENCED_BLOCK
#include <utility> // Boost 1.74 uses it without including it.

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>
#include <vector>

namespace gr::qec::util {
namespace {

/// The calling thread's number within its pool.
thread_local size_t thread_number = 0;

/// The progress of one for_each(). Tasks share it, because one may start after the loop has ended.
struct parallel_loop {
    const size_t count;
    const size_t grain;
    const loop_body& body;
    /// The first index that no thread has taken.
    std::atomic<size_t> next{0};

    /// The mutex guards the fields after it.
    std::mutex mutex;
    /// The number of threads that are in run().
    size_t num_running = 0;
    /// The first exception that `body` threw.
    std::exception_ptr error;
    std::condition_variable thread_left;

    /// Takes indices and calls `body` on them until none is left. An exception makes all threads
    /// stop taking indices. A thread that arrives after the loop has ended never touches `body`.
    void run(size_t thread) {
        std::unique_lock lock(mutex);
        ++num_running;
        lock.unlock();
        std::exception_ptr thrown;
        try {
            for (size_t first = next.fetch_add(grain); first < count; first = next.fetch_add(grain))
                for (size_t index = first; index < std::min(first + grain, count); ++index)
                    body(thread, index);
        } catch (...) {
            next = count;
            thrown = std::current_exception();
        }
        lock.lock();
        if (!error)
            error = std::move(thrown);
        if (--num_running == 0)
            thread_left.notify_one();
    }
};

} // namespace

/// The pool's queue and threads. They are defined here so that only this file includes Asio.
struct thread_pool::state {
    const size_t max_threads;
    /// The number of tasks that are queued or running.
    std::atomic<size_t> num_unfinished{0};
    /// The queue of tasks. It starts no threads of its own.
    boost::asio::thread_pool tasks{0};
    /// The mutex guards `threads`.
    std::mutex mutex;
    std::vector<std::thread> threads;

    /// Takes one task off the count, and wakes the destructor after the last.
    void count_finished() {
        if (--num_unfinished == 0)
            num_unfinished.notify_all();
    }

    /// All pools of the process. A forked child has none of their threads, so it makes each pool
    /// anew in place, without tasks, and without destroying the old one.
    struct registry {
        std::mutex mutex;
        std::set<state*> pools;

        static registry& all() {
            static auto* const instance = [] {
                pthread_atfork([] { all().mutex.lock(); }, [] { all().mutex.unlock(); },
                               [] { all().renew_pools(); });
                return new registry();
            }();
            return *instance;
        }

        /// Runs in a forked child, with the mutex held since before the fork.
        void renew_pools() {
            for (state* pool : pools) {
                const size_t num_threads = pool->max_threads;
                new (pool) state{num_threads};
            }
            mutex.unlock();
        }
    };
};

thread_pool::thread_pool(size_t max_threads) : d_state(new state{max_threads}) {
    const std::lock_guard lock(state::registry::all().mutex);
    state::registry::all().pools.insert(d_state.get());
}

thread_pool::~thread_pool() {
    {
        const std::lock_guard lock(state::registry::all().mutex);
        state::registry::all().pools.erase(d_state.get());
    }
    for (size_t left = 0; (left = d_state->num_unfinished) != 0;)
        d_state->num_unfinished.wait(left);
    d_state->tasks.stop();
    for (std::thread& thread : d_state->threads)
        thread.join();
}

bool thread_pool::post(std::function<void(size_t)> task) {
    state& pool = *d_state;
    const std::lock_guard lock(pool.mutex);
    const bool is_all_busy = pool.num_unfinished >= pool.threads.size();
    try {
        if (is_all_busy && pool.threads.size() < pool.max_threads) {
            pool.threads.emplace_back([&pool, number = pool.threads.size()] {
                thread_number = number;
                pool.tasks.attach();
            });
            unpin_new_thread(pool.threads.back().native_handle());
        }
    } catch (const std::system_error&) {
        // The system has no thread to spare, so the task waits for one of those that exist.
        if (pool.threads.empty())
            throw;
    }
    const bool starts_at_once = ++pool.num_unfinished <= pool.threads.size();
    try {
        boost::asio::post(pool.tasks, [&pool, task = std::move(task)]() mutable {
            std::exchange(task, nullptr)(thread_number);
            pool.count_finished();
        });
    } catch (...) {
        pool.count_finished();
        throw;
    }
    return starts_at_once;
}

void thread_pool::for_each(size_t count, size_t grain, const loop_body& body) {
    // NOLINTNEXTLINE(modernize-make-shared): clang 14 cannot do that for an aggregate
    const std::shared_ptr<parallel_loop> loop(new parallel_loop{count, grain, body});
    for (size_t task = 0; task < std::min(d_state->max_threads, ceil_div(count, grain)); ++task) {
        try {
            post([loop](size_t thread) { loop->run(thread); });
        } catch (...) {
            // Earlier tasks are using `body`, so this call must stay. They can finish the loop
            // alone.
            if (task == 0)
                throw;
            break;
        }
    }
    std::unique_lock lock(loop->mutex);
    loop->thread_left.wait(lock, [&] { return loop->next >= count && loop->num_running == 0; });
    if (loop->error)
        std::rethrow_exception(std::exchange(loop->error, nullptr));
}

void parallel_for(size_t count, size_t grain, size_t max_threads, const loop_body& body) {
    if (max_threads > 1 && count > grain)
        return thread_pool(max_threads).for_each(count, grain, body);
    for (size_t index = 0; index < count; ++index)
        body(0, index);
}

} // namespace gr::qec::util
