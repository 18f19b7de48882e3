// Orders a graph's columns for the SIMD implementation of Relay-BP, and works out the state in
// which each check starts a leg.

#include "decode/bp/simd/layout.h"

#include <algorithm>
#include <numeric>

namespace gr::qec::decode::bp::simd {
namespace {

/// Runs of one degree avoid mispredicted branches. Sorting only this many columns at a time keeps
/// the model's order, in which neighbours share checks.
constexpr size_t sorted_together = 512;

/// The columns, sorted by degree within each group of `sorted_together`.
std::vector<uint32_t> sweep_order(const util::csr_matrix& checks) {
    std::vector<uint32_t> columns(checks.size());
    std::iota(columns.begin(), columns.end(), 0);
    std::ranges::stable_sort(columns, {}, [&](uint32_t column) {
        return std::pair(column / sorted_together, checks[column].size());
    });
    return columns;
}

/// Updates a check's two minima with the prior of the column at that position.
void gather(initial_minima& check, float prior, size_t position) {
    if (prior < check.min1)
        check.min1_position = static_cast<float>(position);
    check.min2 = std::min(check.min2, std::max(check.min1, prior));
    check.min1 = std::min(check.min1, prior);
}

} // namespace

layout::layout(const problem& problem)
    : columns(sweep_order(problem.checks)),
      initial_checks(problem.syndrome_map.sources.size(), {problem.limit, problem.limit}),
      limit(problem.limit), gamma0(problem.legs.gamma0) {
    for (const uint32_t column : columns) {
        const auto prior = static_cast<float>(std::min<double>(problem.prior_llrs[column], limit));
        const auto degree = static_cast<uint32_t>(problem.checks[column].size());
        if (runs.empty() || runs.back().degree != degree)
            runs.push_back({degree, 0});
        ++runs.back().num_positions;
        max_degree = std::max(max_degree, degree);
        for (const uint32_t check : problem.checks[column]) {
            gather(initial_checks[check], prior, prior_llrs.size());
            edges.push_back(check);
        }
        prior_llrs.push_back(prior);
    }
}

} // namespace gr::qec::decode::bp::simd
