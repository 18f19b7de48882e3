#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

problem_view problem::upload(gpu::arena& into) const {
    constexpr size_t edge_updates_per_stop_check = 1 << 25;
    constexpr size_t least_cost_in_edges = 1 << 12;
    std::vector<int64_t> weights;
    weights.reserve(priors.size());
    for (uint32_t column = 0; column < priors.size(); ++column)
        weights.push_back(weight_of(column));
    return {.frame = frame.upload(into),
            .legs = legs,
            .errors = into.upload(errors),
            .weights = into.upload(weights),
            .observables = into.upload(observables),
            .given_gammas = into.upload(given_gammas),
            .alphas = into.upload(alphas),
            .num_alphas = static_cast<uint32_t>(alphas.size()),
            .iterations_per_stop_check = static_cast<uint32_t>(
                1 + edge_updates_per_stop_check / (num_edges() + least_cost_in_edges))};
}

} // namespace gr::qec::decode::bp
