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
void gather(opening_check& check, float prior, size_t place) {
    if (prior < check.least)
        check.least_place = static_cast<float>(place);
    check.second = std::min(check.second, std::max(check.least, prior));
    check.least = std::min(check.least, prior);
}

} // namespace

layout::layout(const problem& problem)
    : columns(sweep_order(problem.checks)),
      openings(problem.frame.sources.size(), {problem.limit, problem.limit}), limit(problem.limit),
      gamma0(problem.legs.gamma0) {
    for (const uint32_t column : columns) {
        const auto prior = static_cast<float>(std::min<double>(problem.priors[column], limit));
        const auto degree = static_cast<uint32_t>(problem.checks[column].size());
        if (runs.empty() || runs.back().degree != degree)
            runs.push_back({degree, 0});
        ++runs.back().num_places;
        most_degree = std::max(most_degree, degree);
        for (const uint32_t check : problem.checks[column]) {
            gather(openings[check], prior, priors.size());
            edges.push_back(check);
        }
        priors.push_back(prior);
    }
}

} // namespace gr::qec::decode::bp::simd
