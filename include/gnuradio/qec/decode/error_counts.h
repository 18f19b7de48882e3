/// \file
/// \brief The counts from which a decoder's logical failure rate is worked out.

#pragma once

#include <gnuradio/qec/api.h>

#include <cstdint>
#include <utility>

namespace gr::qec {

/// \brief The number of shots that were decoded, and how many failed in each way.
struct QEC_API error_counts {
    /// The number of all shots, whether they failed or not.
    uint64_t shots = 0;
    /// The number of shots that were solved, but with a wrong prediction.
    uint64_t mistakes = 0;
    /// The number of shots on which the decoder gave up (shot_status::gave_up).
    uint64_t gave_up = 0;
    /// The number of shots that no set of the model's errors explains (shot_status::unexplained).
    uint64_t unexplained = 0;

    /*!
     * \brief Returns the number of failed shots. A shot that was not solved is a failure, whatever
     * was predicted for it.
     */
    uint64_t failures() const { return mistakes + gave_up + unexplained; }
    /// \brief Returns failures() divided by `shots`, or 0 if there are no shots.
    double failure_rate() const;

    /*!
     * \brief Computes the exact (Clopper-Pearson) confidence interval of the failure rate.
     *
     * \param confidence The confidence level of the two-sided interval.
     * \return The lower and the upper bound.
     * \throws std::invalid_argument if `confidence` is not strictly between 0 and 1.
     */
    std::pair<double, double> interval(double confidence = 0.95) const;
};

} // namespace gr::qec
