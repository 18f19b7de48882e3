#pragma once

#include "decode/compose/windows/window_plan.h"
#include "decode/run/shot_runner.h"
#include "util/thread_pool.h"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace gr::qec::decode::windows {

/// Decodes one shot's windows as its rounds arrive. Quick windows run on the caller's thread, and
/// slow ones on further threads, side by side if the layout allows. The answers are the same.
class live_windows {
public:
    struct limits {
        size_t num_threads;
        /// The most rounds whose windows may wait to be decoded. Beyond it, push() waits.
        uint64_t max_backlog;
    };

    live_windows(window_plan& plan, const limits& bounds, gpu::stop_view stop);
    ~live_windows();

    /// The next round, which is not one of the shot's tail. Returns the backlog that it met.
    uint64_t push(const uint8_t* row);

    /// Writes the status and then the observables that the shot has if this tail ends it. It
    /// changes nothing, so the shot may go on instead.
    void finish(std::span<const uint8_t> tail, uint8_t* outcome);

    /// Drops the shot.
    void restart();

private:
    struct job;
    using job_ptr = std::shared_ptr<job>;
    /// One thread's, for each kind.
    using runners = std::vector<std::unique_ptr<shot_runner>>;
    using lock = std::unique_lock<std::mutex>;

    job_ptr make_job(const window_kind& kind, const window& shape) const;
    void queue_job(const job_ptr& new_job);
    shot_runner& runner_for(const window_kind& kind, runners& thread_runners) const;
    /// Returns its outcome.
    const uint8_t* decode(job& current, runners& thread_runners) const;
    /// Decodes the oldest job that can be, and says whether there was one.
    bool run_ready_job(lock& held, runners& thread_runners);
    void post_pool_task();
    void run_pool_task(runners& thread_runners);
    template <class Predicate>
    void decode_until(lock& held, Predicate is_satisfied);

    window_plan& d_plan;
    const limits d_limits;
    const gpu::stop_view d_stop;
    const size_t d_row_bytes;
    runners d_caller_runners;

    /// The rounds from `d_first_row` on.
    std::vector<uint8_t> d_rows;
    uint64_t d_first_row = 0;
    uint64_t d_num_rounds = 0;
    uint64_t d_next_index = 0;
    job_ptr d_latest_leading;

    std::mutex d_mutex;
    std::condition_variable d_progressed;
    std::deque<job_ptr> d_queued_jobs;
    /// Counts restarts, so that a job of an earlier shot changes nothing.
    uint64_t d_shot_number = 0;
    uint64_t d_backlog = 0;
    /// Of the windows so far.
    std::vector<uint8_t> d_outcome;
    std::chrono::nanoseconds d_mean_time{};
    std::exception_ptr d_error;
    /// The pool's tasks that are queued or running.
    size_t d_num_pool_tasks = 0;
    /// The runners of each of the pool's threads.
    std::vector<runners> d_pool_runners;
    util::thread_pool d_threads;
};

} // namespace gr::qec::decode::windows
