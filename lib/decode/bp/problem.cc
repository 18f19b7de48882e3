#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

problem_view problem::upload(gpu::arena& into) const {
    constexpr size_t edge_updates_per_stop_check = 1 << 25;
    constexpr size_t least_cost_in_edges = 1 << 12;
    return {tanner_graph::upload(into),
            legs,
            into.upload(given_gammas),
            into.upload(alphas),
            static_cast<uint32_t>(alphas.size()),
            static_cast<uint32_t>(1 + edge_updates_per_stop_check /
                                          (num_edges() + least_cost_in_edges))};
}

} // namespace gr::qec::decode::bp
