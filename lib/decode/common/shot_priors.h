#pragma once

// How a decoder reads the priors that each shot brings, as code for both back ends.
//
// The stage in compose/prior_stage.h runs first. It takes each error with p > 0.5 as having
// happened, so a decoder sees every probability folded to at most 0.5, just as it sees a model's.
// An error of probability 0 has an infinite log-likelihood ratio (LLR).

#include "util/csr_matrix.h"

#include <gnuradio/qec/decode/batch.h>

#include <cmath>

namespace gr::qec::decode {

QEC_HOST_DEVICE inline bool is_probability(float prior) { return prior >= 0 && prior <= 1; }

/// Returns the smaller of p and 1 - p. A bad prior counts as 0.5 until it has been reported.
QEC_HOST_DEVICE inline double folded_probability(float prior) {
    return !is_probability(prior) ? 0.5 : prior > 0.5F ? 1.0 - prior : prior;
}

/// Returns ln((1 - p) / p).
QEC_HOST_DEVICE inline double llr_of(double probability) {
    return probability > 0 ? std::log((1 - probability) / probability) : HUGE_VAL;
}

/// Gives the probabilities of some events in one shot. Each event is that an odd number of some
/// written errors happen, such as those with one effect, or those with one component.
struct merged_priors {
    /// For each event, the probability from its errors that do not vary.
    const double* fixed;
    /// For each event, its errors that vary, as columns of a shot's priors.
    util::csr_view columns;

    QEC_HOST_DEVICE double probability_of(uint32_t event, const float* priors) const {
        double merged = fixed[event];
        for (uint32_t at = columns.begin(event); at < columns.end(event); ++at) {
            const double p = folded_probability(priors[columns.entries[at]]);
            merged = merged * (1 - p) + p * (1 - merged);
        }
        return merged < 0.5 ? merged : 0.5;
    }
};

/// Returns the shot's prior LLR of each of the model's errors, or null if the model's own apply. A
/// kernel for a model without varying priors sets `MayVary` to false, and so gets no code for them.
template <bool MayVary = true>
QEC_HOST_DEVICE const double* llrs_of_shot(const batch& shots, size_t shot) {
    return MayVary && shots.prior_llrs != nullptr ? shots.prior_llrs + shot * shots.num_prior_llrs
                                                  : nullptr;
}

/// A shot's llrs_of_shot(), read by the columns of a Tanner graph.
struct column_llrs {
    const double* of_errors = nullptr;
    /// Each column's index among the model's errors.
    const uint32_t* errors = nullptr;

    QEC_HOST_DEVICE bool are_given() const { return of_errors != nullptr; }
    QEC_HOST_DEVICE double operator[](uint32_t column) const { return of_errors[errors[column]]; }
};

/// Returns an LLR as a whole number of `unit`. An LLR above `limit` counts as that.
QEC_HOST_DEVICE inline int64_t llr_in_units(double llr, double limit, double unit) {
    return llround((llr < limit ? llr : limit) / unit);
}

/// Decoders that keep weights in 32 bits give an impossible error this LLR. That of any other is
/// below 750.
inline constexpr double impossible_llr = 1000;

} // namespace gr::qec::decode
