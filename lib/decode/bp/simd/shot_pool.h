#pragma once

// The queue of shots between the workers of a SIMD plan, which submit batches, and the threads that
// decode them.

#include <gnuradio/qec/decode/batch.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <optional>

namespace gr::qec::decode::bp::simd {

/// The shots of all batches in flight, oldest first. A thread's SIMD lanes hold shots of several
/// batches, so they stay full while one batch's slowest shot goes on.
class shot_pool {
    struct job;
    struct chunk;

public:
    /// Threads take `grain` shots at a time.
    explicit shot_pool(size_t grain) : d_grain(grain) {}

    /// Adds a batch, and calls `start_threads` once its shots can be taken. Returns when all of
    /// them are finished, or dropped after their stop flag was raised.
    void submit(const batch& shots, const std::function<void()>& start_threads);

    /// A shot that a thread has taken, and must pass to consumer::finish().
    struct shot_handle {
        const batch* shots;
        size_t shot;
        std::list<chunk>::iterator from;
    };

    /// One thread's access to the pool. It locks the mutex only for whole chunks of shots.
    class consumer {
    public:
        explicit consumer(shot_pool& pool) : d_pool(pool) {}

        /// Takes the next shot, or returns nothing if there is none. It does not wait.
        std::optional<shot_handle> take();
        /// Marks a shot as finished. Its batch may be gone after this.
        void finish(const shot_handle& done);

    private:
        /// Takes a chunk from the oldest batch. Returns false if no batch has shots left.
        bool take_chunk();

        shot_pool& d_pool;
        /// This thread's unfinished chunks. Only the last can have shots that are not taken.
        std::list<chunk> d_held;
    };

private:
    /// A batch in flight. It lives on the stack of submit().
    struct job {
        const batch& shots;
        size_t num_unfinished;
        /// The first position of the batch's to-do list that no thread has taken.
        size_t next = 0;
        /// It is notified when `num_unfinished` reaches 0.
        std::condition_variable ended;
    };

    /// Consecutive positions of a batch's to-do list, which belong to one thread.
    struct chunk {
        job* parent;
        size_t first;
        size_t size;
        size_t num_taken = 0;
        size_t num_finished = 0;
    };

    const size_t d_grain;
    std::mutex d_mutex;
    /// The batches that have shots left to take.
    std::deque<job*> d_pending;
    /// Whether `d_pending` has any. It saves a thread with empty lanes from locking in each
    /// iteration.
    std::atomic<bool> d_has_pending = false;
};

} // namespace gr::qec::decode::bp::simd
