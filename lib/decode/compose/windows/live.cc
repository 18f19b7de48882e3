#include "decode/compose/windows/live.h"

#include <algorithm>
#include <array>
#include <utility>

namespace gr::qec::decode::windows {
namespace {

using namespace std::chrono_literals;

/// Handing a window to another thread costs the caller about this much.
constexpr std::chrono::nanoseconds worth_a_thread = 5us;

/// A window that gives up may leave the next a syndrome that nothing explains, so it is the cause.
uint8_t worse(uint8_t one, uint8_t other) {
    constexpr auto gave_up = static_cast<uint8_t>(shot_status::gave_up);
    const uint8_t higher = std::max(one, other);
    return higher != unfinished && (one == gave_up || other == gave_up) ? gave_up : higher;
}

void add_outcome(uint8_t* total, const window_kind& kind, const uint8_t* outcome) {
    total[0] = worse(total[0], outcome[0]);
    kind.on_host.scatter(
        outcome + 1, [&](uint32_t observable) { util::flip_bit(total + 1, observable); },
        [](round_bit /*seam*/) {});
}

} // namespace

struct live_windows::job {
    struct flip {
        uint64_t round;
        uint32_t bit;
    };

    const window_kind& kind;
    const window shape;
    /// The rounds that it sees.
    std::vector<uint8_t> rows;
    /// Until it is done: those whose seams it takes.
    std::array<job_ptr, 2> awaited;
    /// Once it is done: its seams, and those that it took but that lie beyond its core.
    std::vector<flip> seams;
    bool is_done = false;
};

live_windows::live_windows(window_plan& plan, const limits& most, gpu::stop_view stop)
    : d_plan(plan), d_most(most), d_stop(stop), d_row_bytes(plan.rounds().row_bytes),
      d_outcome(1 + util::item_bytes(plan.rounds().num_observables)),
      d_helpers(plan.layout().is_parallel() ? most.num_threads : 1), d_threads(d_helpers.size()) {
    for (const window_kind& kind : plan.kinds())
        runner_for(kind, d_callers);
}

live_windows::~live_windows() { restart(); }

uint64_t live_windows::push(const uint8_t* row) {
    d_rows.insert(d_rows.end(), row, row + d_row_bytes);
    const layout& windows = d_plan.layout();
    const window shape = windows.leading(d_next_index);
    ++d_num_rounds;
    // An endless shot has at least its tail still to come.
    const round_model& rounds = d_plan.rounds();
    const uint64_t least_length =
        rounds.num_rounds != endless_rounds ? rounds.num_rounds : d_num_rounds + rounds.tail.size();
    if (d_num_rounds < shape.end || d_next_index >= windows.num_leading(least_length))
        return 0;

    lock held(d_mutex);
    const job_ptr before = std::exchange(d_latest, job_for(d_plan.leading(d_next_index), shape));
    if (shape.is_dependent)
        d_latest->awaited = {before};
    add(d_latest);
    if (windows.has_gap_before(d_next_index)) {
        const job_ptr gap =
            job_for(d_plan.gap_before(d_next_index), windows.gap_before(d_next_index));
        gap->awaited = {before, d_latest};
        add(gap);
    }
    const uint64_t needed = std::min(shape.core_end, windows.leading(++d_next_index).first);
    const size_t dropped = (needed - std::exchange(d_first_row, needed)) * d_row_bytes;
    d_rows.erase(d_rows.begin(), d_rows.begin() + static_cast<ptrdiff_t>(dropped));

    while (d_mean_time < worth_a_thread && run_one(held, d_callers)) {
    }
    call_for_help();
    const uint64_t met = d_backlog;
    help_until(held, [this] { return d_backlog <= d_most.backlog; });
    return met;
}

void live_windows::finish(std::span<const uint8_t> tail, uint8_t* outcome) {
    const uint64_t length = d_num_rounds + tail.size() / d_row_bytes;
    const job_ptr last = job_for(d_plan.last(length), d_plan.layout().last(length));
    std::ranges::copy(tail, last->rows.end() - std::ssize(tail));
    last->awaited = {d_latest};
    lock held(d_mutex);
    help_until(held, [this] { return d_backlog == 0; });
    std::ranges::copy(d_outcome, outcome);
    held.unlock();
    add_outcome(outcome, last->kind, decode(*last, d_callers));
}

void live_windows::restart() {
    d_rows.clear();
    d_first_row = d_num_rounds = d_next_index = 0;
    d_latest = nullptr;
    const lock held(d_mutex);
    // Or a long chain of them would be freed by recursion.
    for (const job_ptr& each : d_waiting)
        each->awaited = {};
    d_waiting.clear();
    ++d_shot;
    d_backlog = 0;
    d_error = nullptr;
    std::ranges::fill(d_outcome, 0);
}

live_windows::job_ptr live_windows::job_for(const window_kind& kind, const window& shape) const {
    std::vector<uint8_t> rows((shape.end - shape.first) * d_row_bytes);
    const uint64_t first = std::max(shape.first, d_first_row);
    std::copy_n(d_rows.data() + (first - d_first_row) * d_row_bytes,
                (std::min(shape.end, d_num_rounds) - first) * d_row_bytes,
                rows.data() + (first - shape.first) * d_row_bytes);
    return std::make_shared<job>(job{kind, shape, std::move(rows)});
}

void live_windows::add(const job_ptr& made) {
    d_waiting.push_back(made);
    d_backlog += made->shape.core_end - made->shape.core_first;
}

shot_runner& live_windows::runner_for(const window_kind& kind, runners& own) const {
    own.resize(std::max(own.size(), kind.index + 1));
    if (!own[kind.index])
        own[kind.index] = std::make_unique<shot_runner>(kind.chosen, d_stop);
    return *own[kind.index];
}

const uint8_t* live_windows::decode(job& taken, runners& own) const {
    const window& shape = taken.shape;
    for (const job_ptr& earlier : std::exchange(taken.awaited, {})) {
        for (size_t at = 0; earlier && at < earlier->seams.size(); ++at) {
            const job::flip seam = earlier->seams[at];
            if (seam.round >= shape.first && seam.round < shape.end)
                util::flip_bit(&taken.rows[(seam.round - shape.first) * d_row_bytes], seam.bit);
            if (seam.round >= shape.core_end)
                taken.seams.push_back(seam);
        }
    }
    const window_view view = taken.kind.on_host;
    shot_runner& runner = runner_for(taken.kind, own);
    const auto read = [rows = taken.rows.data(), size = d_row_bytes](
                          uint32_t round, uint32_t byte) { return rows[round * size + byte]; };
    const uint32_t num_silent = shape.num_silent();
    uint8_t* const shot = runner.detectors();
    for (uint32_t byte = 0; byte < view.detector_bytes(); ++byte)
        shot[byte] = view.gathered(byte, num_silent, read);
    runner.run();
    view.scatter(
        runner.outcome() + 1, [](uint32_t /*observable*/) {},
        [&](round_bit seam) {
            taken.seams.push_back({shape.first + seam.round, seam.bit});
        });
    return runner.outcome();
}

bool live_windows::run_one(lock& held, runners& own) {
    // A window that is being decoded holds up two others at most, or in a sliding layout all.
    const auto end =
        d_waiting.begin() +
        std::min<ptrdiff_t>(std::ssize(d_waiting), 2 * static_cast<ptrdiff_t>(d_num_helping) + 3);
    const auto ready = std::find_if(d_waiting.begin(), end, [](const job_ptr& each) {
        return std::ranges::all_of(
            each->awaited, [](const job_ptr& earlier) { return !earlier || earlier->is_done; });
    });
    if (ready == end)
        return false;
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it outlives the erasure
    const job_ptr taken = *ready;
    d_waiting.erase(ready);
    const uint64_t shot = d_shot;

    held.unlock();
    const auto began = std::chrono::steady_clock::now();
    const uint8_t* outcome = nullptr;
    std::exception_ptr error;
    try {
        outcome = decode(*taken, own);
    } catch (const std::exception&) {
        error = std::current_exception();
    }
    const std::chrono::nanoseconds took = std::chrono::steady_clock::now() - began;
    held.lock();

    // One pause of a thread should not count for much.
    d_mean_time += (std::min(took, 4 * worth_a_thread) - d_mean_time) / 16;
    taken->is_done = true;
    if (shot == d_shot) {
        d_backlog -= taken->shape.core_end - taken->shape.core_first;
        if (error)
            d_error = error;
        else
            add_outcome(d_outcome.data(), taken->kind, outcome);
    }
    return true;
}

void live_windows::call_for_help() {
    if (d_waiting.empty() || d_num_helping == d_helpers.size())
        return;
    d_threads.post([this](size_t thread) { work(d_helpers[thread]); });
    ++d_num_helping;
}

void live_windows::work(runners& own) {
    lock held(d_mutex);
    while (run_one(held, own)) {
        d_progressed.notify_one();
        // This thread takes the next window itself.
        if (d_waiting.size() > 1)
            call_for_help();
    }
    --d_num_helping;
}

template <class IsEnough>
void live_windows::help_until(lock& held, IsEnough is_enough) {
    while (!is_enough()) {
        if (run_one(held, d_callers))
            call_for_help();
        else
            d_progressed.wait(held);
    }
    if (d_error)
        std::rethrow_exception(d_error);
}

} // namespace gr::qec::decode::windows
