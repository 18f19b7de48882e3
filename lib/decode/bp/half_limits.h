#pragma once

// The bounds within which belief propagation can run in half precision, and the test of whether a
// problem keeps to them.

#include "decode/bp/problem.h"

#include <algorithm>
#include <string>

namespace gr::qec::decode::bp {

// With these bounds no sum reaches half precision's largest number, 65,504, because |memory term| +
// |messages| <= 2 * 16,384 + 3 * 50 + 150 * 200.
inline constexpr float message_limit = 200;
inline constexpr float marginal_limit = 16'384;
inline constexpr float max_half_gamma = 2;
/// The largest product of a column's degree and the min-sum scaling factor.
inline constexpr float max_scaled_degree = 150;
/// The largest prior log-likelihood ratio. Messages must be able to outweigh it several times over.
inline constexpr double max_prior_llr = message_limit / 4;

/// The magnitude at which the half-precision kernels clip this problem's messages.
inline float message_limit_of(const problem& problem) {
    return std::min(problem.limit, message_limit);
}
/// The magnitude at which they clip its marginals.
inline float marginal_limit_of(const problem& problem) {
    return std::min(problem.limit, marginal_limit);
}

/// The largest magnitude that any of the problem's memory strengths can have.
float max_gamma_magnitude(const problem& problem);

/// Why half precision cannot decode the problem, as a phrase for the user. It is empty if it can.
std::string why_not_half(const problem& problem);

} // namespace gr::qec::decode::bp
