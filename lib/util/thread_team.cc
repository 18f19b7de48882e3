#include "util/thread_team.h"

#include "util/portable.h"

#include <atomic>

namespace gr::qec::util {

struct thread_team::loop {
    const size_t count;
    const size_t grain;
    const std::function<void(size_t, size_t)>& body;
    std::atomic<size_t> next{0};

    // Under the team's mutex.
    size_t num_serving = 0;
    std::exception_ptr error;
    std::condition_variable left;

    std::exception_ptr draw_all(size_t thread) {
        try {
            for (size_t first = next.fetch_add(grain); first < count; first = next.fetch_add(grain))
                for (size_t index = first; index < std::min(first + grain, count); ++index)
                    body(thread, index);
            return nullptr;
        } catch (...) {
            next = count;
            return std::current_exception();
        }
    }
};

thread_team::~thread_team() {
    const std::lock_guard lock(d_mutex);
    d_is_ending = true;
    d_work_came.notify_all();
}

void thread_team::run(size_t count, size_t grain, const std::function<void(size_t, size_t)>& body) {
    if (count == 0)
        return;
    loop mine{count, grain, body};
    std::unique_lock lock(d_mutex);
    while (d_threads.size() < std::min(d_max_threads, ceil_div(count, grain)))
        d_threads.emplace_back([this, thread = d_threads.size()] { serve(thread); });
    d_open.push_back(&mine);
    d_work_came.notify_all();
    mine.left.wait(lock, [&] { return mine.next >= count && mine.num_serving == 0; });
    if (mine.error)
        std::rethrow_exception(mine.error);
}

void thread_team::serve(size_t thread) {
    std::unique_lock lock(d_mutex);
    for (;;) {
        d_work_came.wait(lock, [this] { return d_is_ending || !d_open.empty(); });
        if (d_is_ending)
            return;
        loop& oldest = *d_open.front();
        ++oldest.num_serving;
        lock.unlock();
        const std::exception_ptr error = oldest.draw_all(thread);
        lock.lock();
        d_open.remove(&oldest);
        oldest.error = oldest.error ? oldest.error : error;
        --oldest.num_serving;
        oldest.left.notify_one();
    }
}

} // namespace gr::qec::util
