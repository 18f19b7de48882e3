// Implements shot_counter, which counts the failures among a pipeline's decoded shots, and the
// shots that post-selection discards.

#include "pipeline/shot_counter.h"

#include "util/bits.h"

namespace gr::qec::pipeline {
namespace {

/// The results that wait for their truth may take this much memory.
constexpr size_t max_waiting_bytes = 16 << 20;

} // namespace

shot_counter::shot_counter(size_t num_observables, const postselection& rules,
                           std::shared_ptr<input_file> truth_file)
    : d_num_observables(num_observables), d_rules(rules), d_observable_mask(rules.observables),
      d_truth_file(std::move(truth_file)) {}

shot_totals shot_counter::totals() const {
    const std::lock_guard lock(d_mutex);
    shot_totals result = d_totals;
    result.num_discarded += d_num_undecoded;
    return result;
}

void shot_counter::clear() {
    const std::lock_guard lock(d_mutex);
    d_totals = {};
    d_num_undecoded = 0;
}

void shot_counter::add(const result_rows& results, const stop_check& stop) {
    if (!d_truth_file)
        return count(results);
    const auto copy_of = [&](const uint8_t* rows, size_t row_bytes) {
        return std::vector(rows, rows + (rows == nullptr ? 0 : results.num_shots * row_bytes));
    };
    d_waiting.push_back({copy_of(results.predictions, util::item_bytes(d_num_observables)),
                         copy_of(results.statuses, 1), copy_of(results.gaps, sizeof(float))});
    d_waiting_bytes += d_waiting.back().bytes();
    count_waiting(max_waiting_bytes, stop);
}

/// Counts the shots that were waiting for their true observables, as far as those have arrived. It
/// waits for more of them while the waiting shots take more than `max_bytes`.
void shot_counter::count_waiting(size_t max_bytes, const stop_check& stop) {
    const size_t row_bytes = util::item_bytes(d_num_observables);
    const auto may_go_on = [&] { return d_waiting_bytes <= max_bytes || stop(); };
    while (!d_waiting.empty()) {
        waiting_batch& oldest = d_waiting.front();
        const size_t first = oldest.num_counted;
        const size_t num_left = oldest.statuses.size() - first;
        d_truth.resize(std::max(d_truth.size(), num_left * row_bytes));
        size_t num_read = 0;
        try {
            num_read = d_truth_file->read({d_truth.data()}, num_left, may_go_on);
        } catch (const std::invalid_argument&) {
            // The pipeline reports the fault, once it has written the predictions before it.
            return;
        }
        if (num_read == 0)
            return;
        count({num_read, &oldest.predictions[first * row_bytes], &oldest.statuses[first],
               oldest.gaps.empty() ? nullptr : &oldest.gaps[first * sizeof(float)],
               d_truth.data()});
        oldest.num_counted += num_read;
        if (num_read == num_left) {
            d_waiting_bytes -= oldest.bytes();
            d_waiting.pop_front();
        }
    }
}

/// Counts into a copy of the totals, so that the lock is not held while shots are compared.
void shot_counter::count(const result_rows& results) {
    std::unique_lock lock(d_mutex);
    shot_totals counted = d_totals;
    lock.unlock();
    const size_t row_bytes = util::item_bytes(d_num_observables);
    const size_t num_observables = results.truth != nullptr ? d_num_observables : 0;
    const bool needs_gaps = d_rules.needs_gaps();
    const bool may_discard = d_rules.min_gap || !d_observable_mask.empty();
    const uint64_t num_earlier = counted.kept.shots + counted.num_discarded;
    for (size_t shot = 0; shot < results.num_shots; ++shot) {
        const uint8_t* predicted = results.predictions + shot * row_bytes;
        const uint8_t* actual =
            results.truth != nullptr ? results.truth + shot * row_bytes : predicted;
        const float gap = needs_gaps ? checked_gap(results.gaps, shot, num_earlier) : 0;
        if (may_discard && (gap < d_rules.min_gap.value_or(0) ||
                            d_observable_mask.tells_apart(predicted, actual))) {
            ++counted.num_discarded;
            continue;
        }
        const bool has_failed = count_shot(counted.kept, shot_status{results.statuses[shot]},
                                           is_mispredicted(predicted, actual, num_observables));
        if (needs_gaps && d_rules.has_histogram)
            ++counted.by_gap.at(gap_bin_of(gap)).at(has_failed ? 1 : 0);
    }
    lock.lock();
    d_totals = counted;
}

} // namespace gr::qec::pipeline
