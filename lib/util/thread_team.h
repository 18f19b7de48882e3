#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace gr::qec::util {

/// Threads that outlive a loop, for bodies whose state is large: it stays in its core's cache and
/// its thread's heap. Several callers share the team, and the earliest loop is served first.
class thread_team {
public:
    /// Threads start when a loop first has work for them.
    explicit thread_team(size_t max_threads) : d_max_threads(max_threads) {}
    ~thread_team();

    /// As parallel_for().
    void run(size_t count, size_t grain,
             const std::function<void(size_t thread, size_t index)>& body);

private:
    struct loop;
    void serve(size_t thread);

    const size_t d_max_threads;
    std::mutex d_mutex;
    std::condition_variable d_work_came;
    /// Those with indices left to draw.
    std::list<loop*> d_open;
    bool d_is_ending = false;
    std::vector<std::jthread> d_threads;
};

} // namespace gr::qec::util
