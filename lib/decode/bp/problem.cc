// Copies a belief propagation problem to a device, and works out from its size how often a kernel
// reads the stop flag.

#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

problem_view problem::upload(gpu::arena& into) const {
    constexpr size_t edge_updates_per_stop_check = 1 << 25;
    // An iteration has a fixed cost, however small the graph is.
    constexpr size_t min_cost_in_edges = 1 << 12;
    return {
        tanner_graph::upload(into),
        legs,
        into.upload(explicit_gammas),
        into.upload(alphas),
        static_cast<uint32_t>(alphas.size()),
        static_cast<uint32_t>(1 + edge_updates_per_stop_check / (num_edges() + min_cost_in_edges)),
        iterations_per_test,
        breaks_ties};
}

} // namespace gr::qec::decode::bp
