// This file decodes the windows of one shot while its rounds arrive. Each complete window becomes a
// job, which may depend on one or two others for their artificial defects: the detectors that they
// flip outside their commit regions. The caller's thread and a thread pool take ready jobs from one
// queue, and XOR their observables into the shot's outcome, so the order does not matter. A leading
// window is any window but the last one and those that fill the gaps between parallel windows.
//
// Waking a sleeping thread takes longer than decoding a window does. So threads spin for a while
// before they sleep, whether they wait for a job, for another thread's job, or for the mutex.

#include "decode/compose/windows/live_windows.h"

#include "util/set_bits.h"
#include "util/spin_wait.h"

#include <algorithm>
#include <array>
#include <utility>

namespace gr::qec::decode::windows {
namespace {

using namespace std::chrono_literals;

/// The caller decodes windows itself if they take less than the first time, and less than the
/// second for each round that they commit. It then still keeps up with a round every microsecond.
constexpr std::chrono::nanoseconds max_inline_time = 5us;
constexpr std::chrono::nanoseconds max_inline_time_per_round = 500ns;
/// While a pool thread is awake, another is woken only if the ready jobs would wait this long. A
/// thread needs about that time to start, and then decodes slowly until its caches are warm.
constexpr std::chrono::nanoseconds wake_time = 20us;
/// How long a pool thread spins for its next job, and the caller for a pool thread's result.
constexpr std::chrono::microseconds pool_spin_time = 500us;
constexpr std::chrono::microseconds caller_spin_time = 200us;

/// Takes the lock, and sleeps only if it stays busy for longer than it is usually held.
void lock_soon(std::unique_lock<std::mutex>& held) {
    constexpr int max_tries = 1000;
    for (int tries = 0; tries < max_tries; ++tries) {
        if (held.try_lock())
            return;
        util::relax_cpu();
    }
    held.lock();
}

/// Writes a window's syndrome, given its packed rounds, of which the first `num_masked` count as 0.
/// Detection events are sparse, so this visits only the bits that are set.
void gather_syndrome(const window_kind& kind, std::span<const uint8_t> rows, size_t row_bytes,
                     uint32_t num_masked, uint8_t* syndrome) {
    const window_view& view = kind.on_host;
    std::fill_n(syndrome, view.detector_bytes(), 0);
    const size_t masked_bytes = num_masked * row_bytes;
    util::for_each_set_bit(rows.subspan(masked_bytes), [&](size_t bit) {
        if (const uint32_t detector = kind.detector_of_bit[8 * masked_bytes + bit];
            detector != window_kind::no_detector)
            util::flip_bit(syndrome, detector);
    });
    for (uint32_t detector = 0; view.has_inverted_sources && detector < view.num_detectors;
         ++detector)
        if (const round_bit source = view.sources[detector];
            source.bit >= syndrome_map::inverted && source.round >= num_masked)
            util::flip_bit(syndrome, detector);
}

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

/// A plan of the windows, with the decoders that the threads have made from it.
struct live_windows::decoders {
    std::shared_ptr<window_plan> plan;
    /// Each thread's decoders, by the index of their kind of window. A missing one is made on first
    /// use.
    std::vector<std::vector<std::unique_ptr<shot_runner>>> runners;
    /// The kinds for which a pool thread has its decoders before it takes its first job.
    std::vector<const window_kind*> common_kinds;
};

/// One window to decode. It has its own copy of its rounds, so any thread can run it.
struct live_windows::job {
    /// An artificial defect, whose round is counted from the shot's start.
    struct flip {
        uint64_t round;
        uint32_t bit;
    };

    /// The decoders whose plan has `kind`.
    const decoders_ptr owner;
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
    /// How many of its dependencies are not done.
    int num_unfinished = 0;
    /// The blocked jobs that depend on it. They are listed here because a search for ready jobs
    /// would hold the mutex for longer the more threads there are, and so could limit the rate.
    std::vector<job_list::iterator> dependents;
};

live_windows::live_windows(window_plan& plan, const limits& bounds, gpu::stop_view stop)
    : d_plan(plan), d_limits(bounds), d_stop(stop), d_row_bytes(plan.rounds().row_bytes),
      d_num_pool_threads(plan.layout().is_parallel() ? bounds.num_threads : 1),
      d_first_decoders(make_decoders({std::shared_ptr<void>(), &plan})),
      d_max_inline_time(std::min<std::chrono::nanoseconds>(
          max_inline_time, max_inline_time_per_round * plan.layout().step())),
      d_outcome(1 + util::item_bytes(plan.rounds().num_observables)), d_offers(d_num_pool_threads),
      d_threads(d_num_pool_threads) {}

live_windows::decoders_ptr live_windows::make_decoders(std::shared_ptr<window_plan> plan) const {
    auto result = std::make_shared<decoders>(decoders{std::move(plan)});
    const std::deque<window_kind>& kinds = result->plan->kinds();
    result->runners.resize(1 + d_num_pool_threads);
    for (const window_kind& kind : kinds)
        runner_for(*result, kind, caller);
    // A memory experiment has only a few kinds before its last window, which the caller decodes.
    constexpr size_t max_common_kinds = 6;
    for (size_t index = 0; index + 1 < kinds.size() && index < max_common_kinds; ++index)
        result->common_kinds.push_back(&kinds[index]);
    return result;
}

/// Makes a pool thread's decoders for the kinds of window that it is likely to get.
void live_windows::make_common_runners(decoders& owner, size_t thread) const {
    for (const window_kind* kind : owner.common_kinds)
        runner_for(owner, *kind, thread);
}

/// Makes the decoders of a plan that is to take over from the first one, and has the same windows.
live_windows::decoders_ptr live_windows::prepare(std::shared_ptr<window_plan> plan) const {
    if (plan->layout() != d_plan.layout())
        throw std::invalid_argument("the windows would have another shape, which needs a restart");
    decoders_ptr result = make_decoders(std::move(plan));
    for (size_t pool_index = 0; pool_index < d_num_pool_threads; ++pool_index)
        make_common_runners(*result, caller + 1 + pool_index);
    return result;
}

/// Has the decoders from prepare() take over, from the next window of an endless shot, and
/// otherwise from the next shot.
void live_windows::replace(decoders_ptr next) {
    d_next_decoders = std::move(next);
    if (d_next_index == 0 || d_plan.rounds().num_rounds == endless_rounds)
        d_decoders = d_next_decoders;
}

uint64_t live_windows::backlog() {
    lock held(d_mutex, std::defer_lock);
    lock_soon(held);
    return d_backlog;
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

    const job_ptr before =
        std::exchange(d_latest_leading, make_job(d_decoders->plan->leading(d_next_index), shape));
    if (shape.is_dependent)
        d_latest_leading->dependencies = {before};
    job_ptr gap;
    if (windows.has_gap_before(d_next_index)) {
        gap =
            make_job(d_decoders->plan->gap_before(d_next_index), windows.gap_before(d_next_index));
        gap->dependencies = {before, d_latest_leading};
    }
    // Drop the rounds that neither the next leading window nor the gap or last window needs.
    const uint64_t needed = std::min(shape.commit_end, windows.leading(++d_next_index).first);
    const size_t dropped = (needed - std::exchange(d_first_row, needed)) * d_row_bytes;
    d_rows.erase(d_rows.begin(), d_rows.begin() + static_cast<ptrdiff_t>(dropped));

    lock held(d_mutex, std::defer_lock);
    lock_soon(held);
    queue_job(d_latest_leading);
    if (gap)
        queue_job(gap);
    while (d_mean_time < d_max_inline_time && run_ready_job(held, caller)) {
    }
    offer_job();
    const uint64_t backlog = d_backlog;
    decode_until(held, [this] { return d_backlog <= d_limits.max_backlog; });
    return backlog;
}

void live_windows::finish(std::span<const uint8_t> tail, uint8_t* outcome) {
    const uint64_t length = d_num_rounds + tail.size() / d_row_bytes;
    const job_ptr last = make_job(d_decoders->plan->last(length), d_plan.layout().last(length));
    std::ranges::copy(tail, last->rows.end() - std::ssize(tail));
    last->dependencies = {d_latest_leading};
    // The last window needs only the latest leading one, so the pool decodes the gaps beside it.
    lock held(d_mutex, std::defer_lock);
    lock_soon(held);
    decode_until(held, [this] { return !d_latest_leading || d_latest_leading->is_done; });
    held.unlock();
    const uint8_t* const last_outcome = decode(*last, caller);
    read_committed(outcome);
    add_outcome(outcome, last->kind, last_outcome);
}

uint64_t live_windows::num_committed() const {
    return d_latest_leading ? d_latest_leading->shape.commit_end : 0;
}

/// Waits for the windows that have been queued, and writes what they have committed to `outcome`.
void live_windows::read_committed(uint8_t* outcome) {
    lock held(d_mutex, std::defer_lock);
    lock_soon(held);
    decode_until(held, [this] { return d_backlog == 0; });
    std::ranges::copy(d_outcome, outcome);
}

void live_windows::restart() {
    d_rows.clear();
    d_first_row = d_num_rounds = d_next_index = 0;
    d_latest_leading = nullptr;
    d_decoders = d_next_decoders;
    lock held(d_mutex, std::defer_lock);
    lock_soon(held);
    // Unlink the jobs first, or a long chain of them would be freed by recursion.
    for (const job_ptr& blocked : d_blocked_jobs)
        blocked->dependencies = {};
    d_blocked_jobs.clear();
    d_ready_jobs.clear();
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
    return std::make_shared<job>(job{d_decoders, kind, shape, std::move(rows)});
}

void live_windows::queue_job(const job_ptr& new_job) {
    const auto position = d_blocked_jobs.insert(d_blocked_jobs.end(), new_job);
    for (const job_ptr& earlier : new_job->dependencies) {
        if (earlier && !earlier->is_done) {
            earlier->dependents.push_back(position);
            ++new_job->num_unfinished;
        }
    }
    if (new_job->num_unfinished == 0)
        d_ready_jobs.splice(d_ready_jobs.end(), d_blocked_jobs, position);
    d_backlog += new_job->shape.commit_end - new_job->shape.commit_first;
}

/// Returns that thread's decoder for that kind of window, which the first call makes.
shot_runner& live_windows::runner_for(decoders& owner, const window_kind& kind,
                                      size_t thread) const {
    auto& thread_runners = owner.runners[thread];
    thread_runners.resize(std::max(thread_runners.size(), kind.index + 1));
    if (!thread_runners[kind.index])
        thread_runners[kind.index] = std::make_unique<shot_runner>(kind.decoder, d_stop);
    return *thread_runners[kind.index];
}

const uint8_t* live_windows::decode(job& current, size_t thread) const {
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
    shot_runner& runner = runner_for(*current.owner, current.kind, thread);
    gather_syndrome(current.kind, current.rows, d_row_bytes, shape.num_masked(),
                    runner.detectors());
    runner.run();
    view.scatter(
        runner.outcome() + 1, [](uint32_t /*observable*/) {},
        [&](round_bit defect) {
            current.artificial_defects.push_back({shape.first + defect.round, defect.bit});
        });
    return runner.outcome();
}

bool live_windows::run_ready_job(lock& held, size_t thread) {
    if (d_ready_jobs.empty())
        return false;
    const job_ptr current = std::move(d_ready_jobs.front());
    d_ready_jobs.pop_front();
    const uint64_t shot = d_shot_number;
    // A finished window can make two gaps ready, and a pool thread takes only one of them.
    if (thread != caller)
        offer_job();

    held.unlock();
    const auto began = std::chrono::steady_clock::now();
    const uint8_t* outcome = nullptr;
    std::exception_ptr error;
    try {
        outcome = decode(*current, thread);
    } catch (const std::exception&) {
        error = std::current_exception();
    }
    const std::chrono::nanoseconds took = std::chrono::steady_clock::now() - began;
    lock_soon(held);

    // The sample is capped, so that one preemption of a thread does not count for much.
    d_mean_time += (std::min(took, 4 * std::max(d_mean_time, max_inline_time)) - d_mean_time) / 16;
    current->is_done = true;
    ++d_num_done;
    if (shot == d_shot_number) {
        d_backlog -= current->shape.commit_end - current->shape.commit_first;
        // A job that was blocked goes first, since it is older than those that never were.
        for (const job_list::iterator& dependent : current->dependents)
            if (--(*dependent)->num_unfinished == 0)
                d_ready_jobs.splice(d_ready_jobs.begin(), d_blocked_jobs, dependent);
        if (error)
            d_error = error;
        else
            add_outcome(d_outcome.data(), current->kind, outcome);
    }
    return true;
}

/// Returns whether a sleeping pool thread would reach a ready job before those that are awake.
bool live_windows::is_worth_waking_a_thread() const {
    const size_t num_ready = d_ready_jobs.size();
    return d_num_pool_tasks < d_num_pool_threads && d_num_starting < num_ready &&
           num_ready * d_mean_time >= d_num_pool_tasks * wake_time;
}

/// Sets one more pool thread to work, if a job is ready and a thread is free. The caller holds the
/// mutex.
void live_windows::offer_job() {
    if (d_ready_jobs.empty())
        return;
    if (!d_idle_threads.empty()) {
        // The thread that worked last has the warmest caches. Choosing it also lets the threads
        // that are not needed stop spinning.
        d_offers[d_idle_threads.back()].is_made = true;
        d_idle_threads.pop_back();
    } else if (is_worth_waking_a_thread()) {
        d_threads.post([this](size_t pool_index) { run_pool_task(pool_index); });
        ++d_num_pool_tasks;
        ++d_num_starting;
    }
}

/// Spins on a pool thread, with the lock released, and returns whether it was offered a job.
bool live_windows::await_offer(lock& held, size_t pool_index) {
    // The pool shrinks until its threads and the caller's could all spin at once. More than that
    // would share CPU cores with the caller, and slow it down. A larger pool still keeps a few idle
    // threads, because waking a thread also slows the caller down.
    const size_t max_spinning = std::max<size_t>(util::max_spinning_threads(), 2);
    const size_t num_kept_idle = max_spinning / 4;
    if (d_num_pool_tasks >= max_spinning && d_idle_threads.size() >= num_kept_idle)
        return false;
    std::atomic<bool>& is_offered = d_offers[pool_index].is_made;
    is_offered = false;
    d_idle_threads.push_back(pool_index);
    held.unlock();
    util::spin_until(std::chrono::steady_clock::now() + pool_spin_time,
                     [&is_offered] { return is_offered.load(); });
    lock_soon(held);
    if (!is_offered)
        std::erase(d_idle_threads, pool_index);
    return is_offered;
}

/// Decodes jobs on that thread of the pool, until none has come for a while.
void live_windows::run_pool_task(size_t pool_index) {
    const size_t thread = caller + 1 + pool_index;
    std::exception_ptr error;
    try {
        if (!d_limits.cores.empty())
            util::pin_thread(d_limits.cores[pool_index]);
        // Making a decoder can take milliseconds, during which other threads can take the jobs.
        make_common_runners(*d_first_decoders, thread);
    } catch (const std::exception&) {
        error = std::current_exception();
    }
    lock held(d_mutex, std::defer_lock);
    lock_soon(held);
    --d_num_starting;
    if (error)
        d_error = error;
    do {
        while (run_ready_job(held, thread))
            d_progressed.notify_one();
    } while (await_offer(held, pool_index));
    --d_num_pool_tasks;
}

/// Decodes jobs on the caller's thread, or waits for the pool, until the predicate holds.
template <class Predicate>
void live_windows::decode_until(lock& held, Predicate is_satisfied) {
    while (!is_satisfied()) {
        // The caller stays free for the shot's last window, unless no other thread is.
        const bool has_run = d_idle_threads.empty() && run_ready_job(held, caller);
        offer_job();
        if (has_run)
            continue;
        const auto has_progressed = [this, seen = d_num_done.load()] { return d_num_done != seen; };
        held.unlock();
        util::spin_until(std::chrono::steady_clock::now() + caller_spin_time, has_progressed);
        lock_soon(held);
        d_progressed.wait(held, has_progressed);
    }
    if (d_error)
        std::rethrow_exception(d_error);
}

} // namespace gr::qec::decode::windows
