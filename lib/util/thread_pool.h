// The thread pool and the parallel loop on which host code runs its parallel work.

#pragma once

#include "util/cpu_cores.h"

#include <gnuradio/qec/api.h>

#include <functional>
#include <memory>

namespace gr::qec::util {

/// The body of a parallel loop. `thread` numbers the pool's threads from 0, so that each can have
/// scratch memory of its own.
using loop_body = std::function<void(size_t thread, size_t index)>;

/// Boost.Asio's thread pool, with numbered threads that start only when a task finds none free. A
/// server may hold hundreds of pools, and most of them never need a second thread.
class QEC_API thread_pool {
public:
    /// `max_threads` must be at least 1. The threads may run on all of the process's CPU cores,
    /// even if the thread whose task starts them is pinned to one.
    explicit thread_pool(size_t max_threads);
    /// Waits for all tasks that were posted, and for any that those post in turn.
    ~thread_pool();

    /// Queues a task, which must not throw. Tasks start in order. Returns whether a thread is free
    /// to start this one at once. Throws std::system_error, and queues nothing, if the pool has no
    /// thread and cannot start one.
    bool post(std::function<void(size_t thread)> task);

    /// Calls `body` for every index below `count`, and waits. A thread takes `grain` indices at a
    /// time, at least 1, so slow indices even out. Several callers may share the pool, and the
    /// earliest loop is served first. The caller only waits, so it must not be one of this pool's
    /// threads.
    ///
    /// If `body` throws, indices that no thread has taken are skipped, and the first error is
    /// rethrown once no thread is in `body` any more.
    void for_each(size_t count, size_t grain, const loop_body& body);

private:
    struct state;
    const std::unique_ptr<state> d_state;
};

/// Like thread_pool::for_each(), on a pool that lasts for this call. A loop that needs only one
/// thread runs on the caller's.
QEC_API void parallel_for(size_t count, size_t grain, size_t max_threads, const loop_body& body);

} // namespace gr::qec::util
