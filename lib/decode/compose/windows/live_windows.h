// This file decodes the windows of one shot while its rounds arrive, as the server does for a live
// experiment. A leading window is any window but the last one and those that fill the gaps between
// parallel windows. A kind of window is a set of windows that have the same contents, and so share
// a plan.

#pragma once

#include "decode/compose/windows/window_plan.h"
#include "decode/run/shot_runner.h"
#include "util/thread_pool.h"

#include <condition_variable>
#include <list>
#include <mutex>

namespace gr::qec::decode::windows {

/// Decodes each window of a shot as soon as its rounds have arrived. Quick windows run on the
/// caller's thread. Slow ones run on a thread pool, side by side if the layout is parallel. The
/// answers are the same either way. Only one thread may call it at a time.
class live_windows {
public:
    /// Bounds on the resources that decoding may use.
    struct limits {
        /// The size of the thread pool. A sliding layout uses only one thread.
        size_t num_threads;
        /// The backlog is the number of rounds in the commit regions of the windows that are queued
        /// or being decoded. While it exceeds this, push() does not return.
        uint64_t max_backlog;
        /// The CPU core of each of the pool's threads. If it is empty, they are not pinned.
        std::vector<unsigned> cores;
    };

    /// The plan must outlive this object. Raising `stop` ends a decode that is under way.
    live_windows(window_plan& plan, const limits& bounds, gpu::stop_view stop);
    ~live_windows();

    /// Adds the next round's packed detectors. The rounds of the shot's tail go to finish()
    /// instead. If the round completes a window, this returns the backlog before any wait, and
    /// otherwise 0. It may rethrow what the decoding of an earlier window threw.
    uint64_t push(const uint8_t* row);

    /// Waits for all windows, and decodes the last one as if the rounds in `tail` ended the shot.
    /// It writes the shot's status byte and then its packed observables to `outcome`. The shot
    /// itself is unchanged, so it may go on instead. It rethrows what the decoding of any window
    /// threw.
    void finish(std::span<const uint8_t> tail, uint8_t* outcome);

    /// Returns the number of rounds at the shot's start whose windows have all been queued.
    uint64_t num_committed() const;
    /// Waits for those windows, and writes what they have committed to `outcome`, as finish() does.
    void read_committed(uint8_t* outcome);

    /// Discards the shot, so that the next round starts a new one.
    void restart();

    /// A plan, with each thread's decoders for it.
    struct decoders;
    using decoders_ptr = std::shared_ptr<decoders>;
    /// Makes the decoders of a plan that is to take over from the first, whose rounds it must share
    /// except for their errors. Any thread may call it. Throws std::invalid_argument if the plan
    /// has other windows.
    decoders_ptr prepare(std::shared_ptr<window_plan> plan) const;
    /// Has those decoders take over, from the next window of an endless shot, and otherwise from
    /// the next shot.
    void replace(decoders_ptr next);

    /// Returns the backlog. Any thread may call it.
    uint64_t backlog();

private:
    /// One window to decode, with a copy of its rounds.
    struct job;
    using job_ptr = std::shared_ptr<job>;
    using job_list = std::list<job_ptr>;
    /// The index of the thread that calls push() and finish(). Those of the pool follow it.
    static constexpr size_t caller = 0;
    using lock = std::unique_lock<std::mutex>;
    /// The flag on which an idle pool thread spins until a job is ready for it.
    struct alignas(64) offer {
        std::atomic<bool> is_made{false};
    };

    /// Makes a window's job from the stored rounds. Those that are not stored are left as zeros.
    job_ptr make_job(const window_kind& kind, const window& shape) const;
    /// Queues a job, and adds it to the backlog. The caller holds the mutex.
    void queue_job(const job_ptr& new_job);
    /// Makes a plan's decoders for the caller's thread.
    decoders_ptr make_decoders(std::shared_ptr<window_plan> plan) const;
    /// Makes a pool thread's decoders for the kinds of window that it is likely to get.
    void make_common_runners(decoders& owner, size_t thread) const;
    /// Returns that thread's decoder for that kind of window, which the first call makes.
    shot_runner& runner_for(decoders& owner, const window_kind& kind, size_t thread) const;
    /// Decodes a job whose dependencies are done. Returns its status byte and then its prediction,
    /// which stay valid until that runner's next use.
    const uint8_t* decode(job& current, size_t thread) const;
    /// Decodes the first ready job, and returns whether there was one. It releases the lock while
    /// it decodes.
    bool run_ready_job(lock& held, size_t thread);
    /// Returns whether a sleeping pool thread would reach a ready job before those that are awake.
    /// The caller holds the mutex.
    bool is_worth_waking_a_thread() const;
    /// Sets one more pool thread to work, if a job is ready and a thread is free. The caller holds
    /// the mutex.
    void offer_job();
    /// Spins on a pool thread, with the lock released, and returns whether it was offered a job.
    bool await_offer(lock& held, size_t pool_index);
    /// Decodes jobs on that thread of the pool, until none has come for a while.
    void run_pool_task(size_t pool_index);
    /// Decodes jobs on the caller's thread, or waits for the pool, until the predicate holds. It
    /// then rethrows the shot's error, if there is one.
    template <class Predicate>
    void decode_until(lock& held, Predicate is_satisfied);

    /// The first plan, whose rounds and layout all later ones share.
    const window_plan& d_plan;
    const limits d_limits;
    const gpu::stop_view d_stop;
    const size_t d_row_bytes;
    const size_t d_num_pool_threads;
    /// The decoders of the first plan, those for new windows, and those for the next shot.
    const decoders_ptr d_first_decoders;
    decoders_ptr d_decoders = d_first_decoders;
    decoders_ptr d_next_decoders = d_first_decoders;
    /// The caller decodes windows itself for as long as they take less time than this.
    const std::chrono::nanoseconds d_max_inline_time;

    /// The rounds from number `d_first_row` on, which windows still to come will need.
    std::vector<uint8_t> d_rows;
    uint64_t d_first_row = 0;
    /// The number of rounds of this shot that have been pushed.
    uint64_t d_num_rounds = 0;
    /// The index of the next leading window.
    uint64_t d_next_index = 0;
    /// The job of the previous leading window, or null.
    job_ptr d_latest_leading;

    /// It guards the fields from here to `d_num_pool_tasks`, and each job's `is_done`,
    /// `num_unfinished` and `dependents`.
    std::mutex d_mutex;
    /// It is notified when a pool thread finishes a job.
    std::condition_variable d_progressed;
    /// The queued jobs whose dependencies are done, in the order in which to decode them.
    job_list d_ready_jobs;
    /// The queued jobs that still wait for a dependency.
    job_list d_blocked_jobs;
    /// It counts restarts, so that a job of an earlier shot changes nothing when it finishes.
    uint64_t d_shot_number = 0;
    uint64_t d_backlog = 0;
    /// The combined status byte and packed observables of this shot's finished windows.
    std::vector<uint8_t> d_outcome;
    /// A moving average of the time to decode a window, which decides how many threads to use.
    std::chrono::nanoseconds d_mean_time{};
    /// What the decoding of one of this shot's windows threw, if any did.
    std::exception_ptr d_error;
    /// The pool indices of the threads that wait for an offer, with the latest to come last.
    std::vector<size_t> d_idle_threads;
    /// The number of the pool's tasks that have not yet looked for a job.
    size_t d_num_starting = 0;
    /// The number of the pool's tasks that are queued or running.
    size_t d_num_pool_tasks = 0;
    /// The number of jobs that have been finished. The caller spins on it without the mutex, so it
    /// has a cache line of its own.
    alignas(64) std::atomic<uint64_t> d_num_done{0};
    /// An offer for each pool thread.
    alignas(64) std::vector<offer> d_offers;
    /// It comes last, so that its threads end before anything that they use is destroyed.
    alignas(64) util::thread_pool d_threads;
};

} // namespace gr::qec::decode::windows
