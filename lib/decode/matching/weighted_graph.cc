// Rounds a matching graph's weights to integers, and lays the graph out for the local search. The
// local search is the matcher that needs no table of distances: it grows a region around each
// detection event, through the graph.

#include "decode/matching/weighted_graph.h"

#include "decode/pymatching/graph.h"
#include "decode/pymatching/region_radius.h"

namespace gr::qec::decode::matching {

weighted_graph::weighted_graph(const error_model& model, const error_mechanisms& edges,
                               std::optional<double> fixed_scale)
    : num_nodes(model.num_detectors), components(model) {
    // The local search keeps a radius in 32 signed bits.
    const integer_weights rounded(edges, max_weight_scale(model, edges, 0x1p31));
    weights.assign(rounded.of_edge.begin(), rounded.of_edge.end());
    scale = fixed_scale.value_or(rounded.scale);
    for (size_t edge = 0; fixed_scale && edge < edges.size(); ++edge)
        weights[edge] = integer_weight(edges.probabilities[edge]);
    // Rounding adds at most 1 to each edge of a path.
    max_radius = scale * max_region_radius(model, edges) + num_nodes + 1;
    for (size_t edge = 0; edge < edges.size(); ++edge) {
        const auto detectors = model.detectors_of(edges.effects[edge]);
        ends.push_back({detectors[0], detectors.size() == 2 ? detectors[1] : boundary_node});
        flips.push_back(model.observables_of(edges.effects[edge]));
    }
}

graph_view weighted_graph::upload(gpu::arena& into) const {
    util::csr_matrix nodes_of_edges;
    for (const auto [one, other] : ends)
        nodes_of_edges.push_back(other == boundary_node ? std::vector{one}
                                                        : std::vector{one, other});
    const util::csr_matrix edges_of_nodes = util::transposed(nodes_of_edges, num_nodes);
    std::vector<arc> arcs;
    for (uint32_t node = 0; node < num_nodes; ++node)
        for (const uint32_t edge : edges_of_nodes[node])
            arcs.push_back({ends[edge].one ^ ends[edge].other ^ node, edge});
    return {num_nodes,
            static_cast<uint32_t>(ends.size()),
            into.upload(edges_of_nodes.starts),
            into.upload(arcs),
            into.upload(ends),
            into.upload(weights),
            into.upload(flips)};
}

int32_t weighted_graph::integer_weight(double probability) const {
    return 2 * static_cast<int32_t>(std::round(weight_of(probability) * scale / 2));
}

} // namespace gr::qec::decode::matching
