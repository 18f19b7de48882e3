// Checks that shots fit an error model, by comparing how often their detectors fire with how often
// the model says that they should. firing_rates.cc explains the statistics.

#pragma once

#include <gnuradio/qec/model/model.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gr::qec {

/// Holds a model's firing rates. A detector's firing rate is the fraction of shots in which it
/// is 1.
class QEC_API firing_rate_check {
public:
    /// Works out the rates, in time that is linear in the model's size. With a `basis` of "X" or
    /// "Z", only those detectors are checked. Throws what `model::errors()` or `one_basis()` would.
    firing_rate_check(const model& source, const std::optional<std::string>& basis);

    /// Returns a phrase with the observed and the expected rates if the shots do not fit the model,
    /// and otherwise nothing. `shots` holds packed stream items, which should be independent.
    std::optional<std::string> misfit(std::span<const uint8_t> shots) const;

private:
    size_t d_shot_bytes;
    /// The index in a shot of each detector that is checked, and its rate in the model.
    std::vector<uint32_t> d_detectors;
    std::vector<double> d_rates;
    /// The largest number of those detectors that one error flips, but at least 1.
    size_t d_max_degree = 1;
};

} // namespace gr::qec
