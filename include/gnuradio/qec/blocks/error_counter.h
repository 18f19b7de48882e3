#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

#include <cstdint>
#include <utility>

namespace gr::qec {

struct QEC_API error_counts {
    uint64_t shots = 0;
    /// Shots that were solved, but predicted wrongly.
    uint64_t mistakes = 0;
    uint64_t gave_up = 0;
    uint64_t unexplained = 0;

    /// A shot that was not solved is a failure, whatever was predicted for it.
    uint64_t failures() const { return mistakes + gave_up + unexplained; }
    double failure_rate() const;

    /// The exact (Clopper-Pearson) interval of the failure rate.
    std::pair<double, double> interval(double confidence = 0.95) const;
};

struct error_counter_options {
    /// Whether the first two inputs are the predictions and the true observables.
    bool with_truth = true;
    /// Whether the last input is the decoder's status. Without it, every shot counts as solved.
    bool with_status = true;
    /// Whether to log the counts when the flowgraph ends.
    bool report = false;
};

/// Counts a decoder's failures. It ends with its shortest input, and warns if another was longer.
/// Its optional output has a byte for each shot, which is 1 for a failure.
class QEC_API error_counter : virtual public gr::block {
public:
    using sptr = std::shared_ptr<error_counter>;

    static sptr make(size_t num_observables, const error_counter_options& options = {});

    /// The counts so far. Safe to call while the flowgraph runs.
    virtual error_counts counts() const = 0;
};

} // namespace gr::qec
