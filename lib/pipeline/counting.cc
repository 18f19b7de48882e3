// Implements the statistics of error_counts, and the errors for results that cannot be counted.

#include "pipeline/counting.h"

#include <boost/math/special_functions/beta.hpp>
#include <fmt/format.h>

namespace gr::qec {

double error_counts::failure_rate() const {
    return shots == 0 ? 0 : static_cast<double>(failures()) / static_cast<double>(shots);
}

/// Returns the Clopper-Pearson confidence interval of the failure rate.
std::pair<double, double> error_counts::interval(double confidence) const {
    if (!(confidence > 0 && confidence < 1))
        throw std::invalid_argument(
            fmt::format("confidence must be between 0 and 1, not {}", confidence));
    // The Clopper-Pearson bounds are quantiles of beta distributions.
    const double tail = (1 - confidence) / 2;
    const auto num_failures = static_cast<double>(failures());
    const auto num_successes = static_cast<double>(shots - failures());
    return {num_failures == 0 ? 0 : boost::math::ibeta_inv(num_failures, num_successes + 1, tail),
            num_successes == 0 ? 1
                               : boost::math::ibetac_inv(num_failures + 1, num_successes, tail)};
}

void pipeline::refuse_status(uint64_t shot, shot_status status) {
    throw std::invalid_argument(
        fmt::format("shot {} has status {}: is the last input a decoder's status?", shot + 1,
                    static_cast<int>(status)));
}

void pipeline::refuse_gap(uint64_t shot, float gap) {
    throw std::invalid_argument(
        fmt::format("shot {} has the gap {}: is the first input a decoder's gap?", shot + 1, gap));
}

} // namespace gr::qec
