// Counts the failures and the discards among a pipeline's decoded shots.

#pragma once

#include "pipeline/counting.h"
#include "pipeline/input_file.h"

#include <array>
#include <deque>

namespace gr::qec::pipeline {

/// Says which shots are discarded. A mask is packed as a shot is, and may be empty.
struct postselection {
    /// A shot in which one of these detectors fires is discarded, and is not decoded.
    std::vector<uint8_t> detectors;
    /// A shot in which one of these observables is mispredicted is discarded.
    std::vector<uint8_t> observables;
    /// A shot whose gap is less than this is discarded.
    std::optional<double> min_gap;
    /// Whether the shots that are kept are counted by their gaps.
    bool has_histogram = false;

    bool needs_gaps() const { return min_gap || has_histogram; }
};

/// What has been counted so far.
struct shot_totals {
    /// The shots that were kept.
    error_counts kept;
    uint64_t num_discarded = 0;
    /// For each bin of gaps, the number of right shots and that of failed ones.
    std::array<std::array<uint64_t, 2>, num_gap_bins> by_gap{};
};

/// The results of some shots, in the host's memory. `truth` and `gaps` may be null.
struct result_rows {
    size_t num_shots;
    const uint8_t* predictions;
    const uint8_t* statuses;
    const uint8_t* gaps;
    const uint8_t* truth;
};

/// One thread at a time may call add() and finish(), and any thread the other functions.
class shot_counter {
public:
    /// If `truth_file` is not null, it has the true observables, and no shot past its end counts.
    shot_counter(size_t num_observables, const postselection& rules,
                 std::shared_ptr<input_file> truth_file);

    /// Counts the next shots. Those whose truth has not arrived are kept for later, up to a limit,
    /// so that a slow pipe of truth does not hold the predictions up.
    void add(const result_rows& results, const stop_check& stop);
    /// Waits for the truth of the shots that were kept for later, and counts them.
    void finish(const stop_check& stop) { count_waiting(0, stop); }
    /// Counts shots that were discarded before they were decoded.
    void add_discards(uint64_t num_shots) { d_num_undecoded += num_shots; }

    QEC_API shot_totals totals() const;
    void clear();

private:
    /// A copy of a batch's results, whose truth has not all been read.
    struct waiting_batch {
        std::vector<uint8_t> predictions, statuses, gaps;
        size_t num_counted = 0;

        size_t bytes() const {
            return sizeof(*this) + predictions.size() + statuses.size() + gaps.size();
        }
    };

    /// Adds those shots to the totals, each as kept or as discarded.
    void count(const result_rows& results);
    /// Counts the waiting shots whose truth has arrived, and waits for more truth while they take
    /// more than `max_bytes`.
    void count_waiting(size_t max_bytes, const stop_check& stop);

    const size_t d_num_observables;
    const postselection d_rules;
    const bit_mask d_observable_mask;
    const std::shared_ptr<input_file> d_truth_file;
    std::deque<waiting_batch> d_waiting;
    size_t d_waiting_bytes = 0;
    /// The rows that were last read from the file of truth.
    std::vector<uint8_t> d_truth;

    std::atomic<uint64_t> d_num_undecoded = 0;
    /// It guards d_totals, which lacks the shots that were not decoded.
    mutable std::mutex d_mutex;
    shot_totals d_totals;
};

} // namespace gr::qec::pipeline
