// Decides whether the half-precision kernels can decode a belief propagation problem. They have
// only min-sum, limit the degree of a check, and must not overflow.

#include "decode/bp/half_limits.h"

#include "decode/bp/half2/layout.h"

#include <fmt/format.h>

namespace gr::qec::decode::bp {

float max_gamma_magnitude(const problem& problem) {
    const schedule& legs = problem.legs;
    float strongest = std::max({std::abs(legs.gamma0), std::abs(legs.gamma_low),
                                std::abs(legs.gamma_low + legs.gamma_span)});
    for (const float gamma : problem.explicit_gammas)
        strongest = std::max(strongest, std::abs(gamma));
    return strongest;
}

std::string why_not_half(const problem& problem) {
    if (problem.is_sum_product)
        return "half precision has min-sum only";
    if (problem.needs_reference())
        return "half precision has only the flooding schedule and the last marginals";
    if (problem.iterations_per_test > 1 || !problem.legs.starts_with_gamma0)
        return "half precision tests every iteration, and starts with one memory strength";
    const size_t column_degree = util::longest_row(problem.checks);
    const size_t check_degree =
        util::longest_row(util::transposed(problem.checks, problem.syndrome_map.sources.size()));
    if (check_degree > max_check_degree)
        return fmt::format("a detector has {} errors, and half precision takes {}", check_degree,
                           max_check_degree);
    if (static_cast<float>(column_degree) * std::ranges::max(problem.alphas) > max_scaled_degree)
        return fmt::format("an error on {} detectors could overflow half precision", column_degree);
    if (max_gamma_magnitude(problem) > max_half_gamma)
        return fmt::format("a memory strength beyond {} could overflow half precision",
                           max_half_gamma);
    if (problem.limit > max_prior_llr &&
        std::ranges::any_of(problem.prior_llrs, [](double prior) { return prior > max_prior_llr; }))
        return fmt::format("a probability below {:.0e} is beyond half precision",
                           std::exp(-max_prior_llr));
    return "";
}

} // namespace gr::qec::decode::bp
