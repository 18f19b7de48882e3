// This file decodes the windows of one shot while its rounds arrive. Each complete window becomes a
// job, which may depend on one or two others for their artificial defects: the detectors that they
// flip outside their commit regions. The caller's thread and a thread pool take ready jobs from one
// queue, and XOR their observables into the shot's outcome, so the order does not matter.

#include "decode/compose/windows/live_windows.h"

#include <algorithm>
#include <array>
#include <utility>

namespace gr::qec::decode::windows {
namespace {

using namespace std::chrono_literals;

/// Handing a window to another thread costs the caller about this much, so it decodes quicker ones
/// itself.
constexpr std::chrono::nanoseconds handoff_cost = 5us;

/// Combines the statuses of two windows. The higher one wins, except that `gave_up` beats
/// `unexplained`: a window that gives up may leave the next one a syndrome that nothing explains,
/// so it is the cause.
uint8_t worse_status(uint8_t one, uint8_t other) {
    constexpr auto gave_up = static_cast<uint8_t>(shot_status::gave_up);
    const uint8_t higher = std::max(one, other);
    return higher != unfinished && (one == gave_up || other == gave_up) ? gave_up : higher;
}

/// Adds a window's status and true observables to the shot's `total`. Both arrays hold a status
/// byte and then packed bits.
void add_outcome(uint8_t* total, const window_kind& kind, const uint8_t* outcome) {
    total[0] = worse_status(total[0], outcome[0]);
    kind.on_host.scatter(
        outcome + 1, [&](uint32_t observable) { util::flip_bit(total + 1, observable); },
        [](round_bit /*defect*/) {});
}

} // namespace

/// One window to decode. It has its own copy of its rounds, so any thread can run it.
struct live_windows::job {
    /// An artificial defect, whose round is counted from the shot's start.
    struct flip {
        uint64_t round;
        uint32_t bit;
    };

    const window_kind& kind;
    const window shape;
    /// The packed rounds that the window sees.
    std::vector<uint8_t> rows;
    /// The jobs whose artificial defects this one takes. Either may be null, and both are released
    /// when it is decoded.
    std::array<job_ptr, 2> dependencies;
    /// Once the job is done, this has the defects that it made, and those that it took but that lie
    /// after its commit region.
    std::vector<flip> artificial_defects;
    bool is_done = false;
};

live_windows::live_windows(window_plan& plan, const limits& bounds, gpu::stop_view stop)
    : d_plan(plan), d_limits(bounds), d_stop(stop), d_row_bytes(plan.rounds().row_bytes),
      d_outcome(1 + util::item_bytes(plan.rounds().num_observables)),
      d_pool_runners(plan.layout().is_parallel() ? bounds.num_threads : 1),
      d_threads(d_pool_runners.size()) {
    for (const window_kind& kind : plan.kinds())
        runner_for(kind, d_caller_runners);
}

live_windows::~live_windows() { restart(); }

uint64_t live_windows::push(const uint8_t* row) {
    d_rows.insert(d_rows.end(), row, row + d_row_bytes);
    const layout& windows = d_plan.layout();
    const window shape = windows.leading(d_next_index);
    ++d_num_rounds;
    // An endless shot has at least its tail still to come.
    const round_model& rounds = d_plan.rounds();
    const uint64_t min_length =
        rounds.num_rounds != endless_rounds ? rounds.num_rounds : d_num_rounds + rounds.tail.size();
    if (d_num_rounds < shape.end || d_next_index >= windows.num_leading(min_length))
        return 0;

    lock held(d_mutex);
    const job_ptr before =
        std::exchange(d_latest_leading, make_job(d_plan.leading(d_next_index), shape));
    if (shape.is_dependent)
        d_latest_leading->dependencies = {before};
    queue_job(d_latest_leading);
    if (windows.has_gap_before(d_next_index)) {
        const job_ptr gap =
            make_job(d_plan.gap_before(d_next_index), windows.gap_before(d_next_index));
        gap->dependencies = {before, d_latest_leading};
        queue_job(gap);
    }
    // Drop the rounds that neither the next leading window nor the gap or last window needs.
    const uint64_t needed = std::min(shape.commit_end, windows.leading(++d_next_index).first);
    const size_t dropped = (needed - std::exchange(d_first_row, needed)) * d_row_bytes;
    d_rows.erase(d_rows.begin(), d_rows.begin() + static_cast<ptrdiff_t>(dropped));

    while (d_mean_time < handoff_cost && run_ready_job(held, d_caller_runners)) {
    }
    post_pool_task();
    const uint64_t backlog = d_backlog;
    decode_until(held, [this] { return d_backlog <= d_limits.max_backlog; });
    return backlog;
}

void live_windows::finish(std::span<const uint8_t> tail, uint8_t* outcome) {
    const uint64_t length = d_num_rounds + tail.size() / d_row_bytes;
    const job_ptr last = make_job(d_plan.last(length), d_plan.layout().last(length));
    std::ranges::copy(tail, last->rows.end() - std::ssize(tail));
    last->dependencies = {d_latest_leading};
    lock held(d_mutex);
    decode_until(held, [this] { return d_backlog == 0; });
    std::ranges::copy(d_outcome, outcome);
    held.unlock();
    add_outcome(outcome, last->kind, decode(*last, d_caller_runners));
}

void live_windows::restart() {
    d_rows.clear();
    d_first_row = d_num_rounds = d_next_index = 0;
    d_latest_leading = nullptr;
    const lock held(d_mutex);
    // Unlink the jobs first, or a long chain of them would be freed by recursion.
    for (const job_ptr& queued : d_queued_jobs)
        queued->dependencies = {};
    d_queued_jobs.clear();
    ++d_shot_number;
    d_backlog = 0;
    d_error = nullptr;
    std::ranges::fill(d_outcome, 0);
}

live_windows::job_ptr live_windows::make_job(const window_kind& kind, const window& shape) const {
    std::vector<uint8_t> rows((shape.end - shape.first) * d_row_bytes);
    const uint64_t first = std::max(shape.first, d_first_row);
    std::copy_n(d_rows.data() + (first - d_first_row) * d_row_bytes,
                (std::min(shape.end, d_num_rounds) - first) * d_row_bytes,
                rows.data() + (first - shape.first) * d_row_bytes);
    return std::make_shared<job>(job{kind, shape, std::move(rows)});
}

void live_windows::queue_job(const job_ptr& new_job) {
    d_queued_jobs.push_back(new_job);
    d_backlog += new_job->shape.commit_end - new_job->shape.commit_first;
}

shot_runner& live_windows::runner_for(const window_kind& kind, runners& thread_runners) const {
    thread_runners.resize(std::max(thread_runners.size(), kind.index + 1));
    if (!thread_runners[kind.index])
        thread_runners[kind.index] = std::make_unique<shot_runner>(kind.decoder, d_stop);
    return *thread_runners[kind.index];
}

const uint8_t* live_windows::decode(job& current, runners& thread_runners) const {
    const window& shape = current.shape;
    for (const job_ptr& earlier : std::exchange(current.dependencies, {})) {
        for (size_t at = 0; earlier && at < earlier->artificial_defects.size(); ++at) {
            const job::flip defect = earlier->artificial_defects[at];
            if (defect.round >= shape.first && defect.round < shape.end)
                util::flip_bit(&current.rows[(defect.round - shape.first) * d_row_bytes],
                               defect.bit);
            if (defect.round >= shape.commit_end)
                current.artificial_defects.push_back(defect);
        }
    }
    const window_view view = current.kind.on_host;
    shot_runner& runner = runner_for(current.kind, thread_runners);
    const auto read = [rows = current.rows.data(), size = d_row_bytes](
                          uint32_t round, uint32_t byte) { return rows[round * size + byte]; };
    const uint32_t num_masked = shape.num_masked();
    uint8_t* const shot = runner.detectors();
    for (uint32_t byte = 0; byte < view.detector_bytes(); ++byte)
        shot[byte] = view.gather_byte(byte, num_masked, read);
    runner.run();
    view.scatter(
        runner.outcome() + 1, [](uint32_t /*observable*/) {},
        [&](round_bit defect) {
            current.artificial_defects.push_back({shape.first + defect.round, defect.bit});
        });
    return runner.outcome();
}

bool live_windows::run_ready_job(lock& held, runners& thread_runners) {
    // Only the front of the queue is searched. A window that is being decoded blocks at most two
    // others in a parallel layout, and all others in a sliding one.
    const auto end = d_queued_jobs.begin() +
                     std::min<ptrdiff_t>(std::ssize(d_queued_jobs),
                                         2 * static_cast<ptrdiff_t>(d_num_pool_tasks) + 3);
    const auto ready = std::find_if(d_queued_jobs.begin(), end, [](const job_ptr& queued) {
        return std::ranges::all_of(queued->dependencies, [](const job_ptr& earlier) {
            return !earlier || earlier->is_done;
        });
    });
    if (ready == end)
        return false;
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it outlives the erasure
    const job_ptr current = *ready;
    d_queued_jobs.erase(ready);
    const uint64_t shot = d_shot_number;

    held.unlock();
    const auto began = std::chrono::steady_clock::now();
    const uint8_t* outcome = nullptr;
    std::exception_ptr error;
    try {
        outcome = decode(*current, thread_runners);
    } catch (const std::exception&) {
        error = std::current_exception();
    }
    const std::chrono::nanoseconds took = std::chrono::steady_clock::now() - began;
    held.lock();

    // The sample is capped, so that one preemption of a thread does not count for much.
    d_mean_time += (std::min(took, 4 * handoff_cost) - d_mean_time) / 16;
    current->is_done = true;
    if (shot == d_shot_number) {
        d_backlog -= current->shape.commit_end - current->shape.commit_first;
        if (error)
            d_error = error;
        else
            add_outcome(d_outcome.data(), current->kind, outcome);
    }
    return true;
}

void live_windows::post_pool_task() {
    if (d_queued_jobs.empty() || d_num_pool_tasks == d_pool_runners.size())
        return;
    d_threads.post([this](size_t thread) { run_pool_task(d_pool_runners[thread]); });
    ++d_num_pool_tasks;
}

void live_windows::run_pool_task(runners& thread_runners) {
    lock held(d_mutex);
    while (run_ready_job(held, thread_runners)) {
        d_progressed.notify_one();
        // This thread takes the next job itself, so only a second one calls for another thread.
        if (d_queued_jobs.size() > 1)
            post_pool_task();
    }
    --d_num_pool_tasks;
}

template <class Predicate>
void live_windows::decode_until(lock& held, Predicate is_satisfied) {
    while (!is_satisfied()) {
        if (run_ready_job(held, d_caller_runners))
            post_pool_task();
        else
            d_progressed.wait(held);
    }
    if (d_error)
        std::rethrow_exception(d_error);
}

} // namespace gr::qec::decode::windows
