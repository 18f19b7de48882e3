#pragma once

#include "decode/bp/problem.h"

#include <algorithm>
#include <string>

namespace gr::qec::decode::bp {

// With these bounds no sum reaches half precision's largest number, 65,504:
// |memory term| + |messages| <= 2 * 16,384 + 3 * 50 + 150 * 200.
inline constexpr float message_limit = 200;
inline constexpr float marginal_limit = 16'384;
inline constexpr float most_half_gamma = 2;
inline constexpr float most_scaled_degree = 150;
/// Messages must be able to outweigh a prior several times over.
inline constexpr double most_prior = message_limit / 4;

inline float message_limit_of(const problem& problem) {
    return std::min(problem.limit, message_limit);
}
inline float marginal_limit_of(const problem& problem) {
    return std::min(problem.limit, marginal_limit);
}

float strongest_gamma(const problem& problem);

/// Empty if half precision can decode the problem.
std::string why_not_half(const problem& problem);

} // namespace gr::qec::decode::bp
