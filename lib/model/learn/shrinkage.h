// Combines noisy measurements of error rates with their priors, and with those of equivalent
// errors.

#pragma once

#include <cstddef>
#include <vector>

namespace gr::qec {

/// A measurement of one error's rate, as a multiple of its prior.
struct measured_ratio {
    double value;
    /// The variance that comes from the finite number of shots. It is above 0.
    double variance;
    /// The number of shots that are expected to add to the value. It is above 0, and may be far
    /// below 1.
    double count;
    /// Equivalent errors have the same number here.
    size_t pool;
};

/// Returns the best estimate of each true ratio, which is above 0.
std::vector<double> shrunk_ratios(std::vector<measured_ratio> ratios);

} // namespace gr::qec
