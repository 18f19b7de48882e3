#pragma once

#include <gnuradio/qec/decode/batch.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <optional>

namespace gr::qec::decode::bp::simd {

/// The shots of all batches in flight, oldest first. A thread's lanes hold shots of several
/// batches, so they stay full while one batch's slowest shot goes on.
class shot_pool {
    struct job;
    struct portion;

public:
    /// Threads take `grain` shots at a time.
    explicit shot_pool(size_t grain) : d_grain(grain) {}

    /// Calls `start_threads` once the shots can be taken. Returns when all of them are finished, or
    /// dropped after their stop flag was raised.
    void offer(const batch& shots, const std::function<void()>& start_threads);

    struct ticket {
        const batch* shots;
        size_t shot;
        std::list<portion>::iterator from;
    };

    /// One thread's access.
    class taker {
    public:
        explicit taker(shot_pool& pool) : d_pool(pool) {}

        /// Does not wait.
        std::optional<ticket> take();
        /// The ticket's batch may be gone after this.
        void finish(const ticket& done);

    private:
        bool draw();

        shot_pool& d_pool;
        /// Only the last can have shots that are not taken.
        std::list<portion> d_held;
    };

private:
    struct job {
        const batch& shots;
        size_t num_unfinished;
        size_t next = 0;
        std::condition_variable ended;
    };

    struct portion {
        job* of;
        size_t first;
        size_t size;
        size_t num_taken = 0;
        size_t num_finished = 0;
    };

    const size_t d_grain;
    std::mutex d_mutex;
    /// Those with shots left to draw.
    std::deque<job*> d_open;
    /// Spares a thread with empty lanes the mutex in each iteration.
    std::atomic<bool> d_has_open = false;
};

} // namespace gr::qec::decode::bp::simd
