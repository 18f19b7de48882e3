// Prepares a matching graph for finding the complementary gap. Its edges to the boundary lie on
// sides, and a path from one side to another changes the logical class. A cut divides those into a
// near and a far side. This file lays out each cut's graph and its table of distances.
//
// With more than two sides, there is a cut for each bit of the sides' numbers. A path between two
// sides then crosses some cut, so the least of the cuts' gaps is that to the nearest other class.

#include "decode/matching/gap_tables.h"

#include "decode/matching/boundary_sides.h"
#include "decode/matching/path_search.h"
#include "decode/matching/tables.h"
#include "util/resource_limits.h"
#include "util/thread_pool.h"

#include <bit>
#include <numeric>

namespace gr::qec::decode::matching {
namespace {

/// Returns the bits that weights must lose for no two regions to span `max_path_length`. The gap is
/// at most the distance between the sides, which is at most two of a matching's radii and an edge,
/// and the tree adds no more than the gap to any radius.
uint32_t shift_for(const weighted_graph& graph) {
    const double max_distance = 6 * graph.max_radius + 2.0 * std::ranges::max(graph.weights);
    return std::bit_width(static_cast<uint64_t>(max_distance / max_path_length));
}

/// One cut of a graph's boundary, in the host's memory.
struct boundary_cut {
    boundary_cut(const weighted_graph& whole, const boundary_sides& sides, uint32_t bit)
        : graph(whole), is_matched(whole.num_nodes) {
        std::vector<bool> is_cut_component(graph.num_nodes);
        for (uint32_t edge = 0; edge < graph.ends.size(); ++edge) {
            if ((sides.of_edge[edge] >> bit & 1) != 0) {
                near_edges.push_back(edge);
                is_cut_component[graph.components.set_of(graph.ends[edge].one)] = true;
            }
        }
        for (uint32_t detector = 0; detector < graph.num_nodes; ++detector)
            is_matched[detector] = is_cut_component[graph.components.set_of(detector)];
    }

    /// Returns a finder with the members that the local search reads.
    gap_finder upload_for_search(graph_view uncut, gpu::arena& into) const {
        // The search looks at all arcs of a node for each event there, so a source has few.
        constexpr uint32_t edges_per_source = 16;
        const auto num_sources = util::ceil_div<uint32_t>(near_edges.size(), edges_per_source);
        weighted_graph changed = graph;
        changed.num_nodes += num_sources;
        for (uint32_t index = 0; index < near_edges.size(); ++index)
            changed.ends[near_edges[index]].other = graph.num_nodes + index / edges_per_source;
        const graph_view cut = changed.upload(into);

        std::vector<uint32_t> first_arcs(changed.num_nodes + 1);
        for (const auto [one, other] : graph.ends) {
            ++first_arcs[one + 1];
            if (other != boundary_node)
                ++first_arcs[other + 1];
        }
        std::partial_sum(first_arcs.begin(), first_arcs.end(), first_arcs.begin());
        uncut.num_nodes = changed.num_nodes;
        uncut.first_arcs = into.upload(first_arcs);

        std::vector<uint32_t> matched(util::ceil_div(graph.num_nodes, 32U));
        for (uint32_t detector = 0; detector < graph.num_nodes; ++detector)
            matched[detector / 32] |= (is_matched[detector] ? 1U : 0U) << detector % 32;
        return {uncut, cut.first_arcs, cut.arcs, num_sources, into.upload(matched)};
    }

    /// Returns a table without a capacity, or nothing if it would take more than `max_bytes`.
    std::optional<gap_table_view> upload_table(uint32_t shift, size_t max_bytes, size_t num_threads,
                                               gpu::arena& into) const {
        std::vector<uint32_t> nodes(graph.num_nodes);
        uint32_t source = 0;
        for (uint32_t detector = 0; detector < graph.num_nodes; ++detector)
            nodes[detector] = is_matched[detector] ? source++ : 0;
        const uint32_t num_nodes = source + 1;
        const size_t num_entries = size_t{num_nodes} * num_nodes;
        if (num_entries > std::min<size_t>(max_bytes / sizeof(int32_t), UINT32_MAX))
            return std::nullopt;
        util::check_memory(2.0 * sizeof(int32_t) * static_cast<double>(num_entries),
                           "the gap's distance table", "lower table_bytes");

        std::vector<graph_edge> edges;
        for (uint32_t edge = 0; edge < graph.ends.size(); ++edge)
            if (const auto [one, other] = graph.ends[edge]; is_matched[one])
                edges.push_back({nodes[one],
                                 other != boundary_node                         ? nodes[other]
                                 : std::ranges::binary_search(near_edges, edge) ? source
                                                                                : boundary_node,
                                 shortened(graph.weights[edge], shift)});
        // The last row is the far side's.
        const adjacency cut(num_nodes, edges);
        std::vector<int32_t> lengths(num_entries + num_nodes, max_path_length);
        util::parallel_for(num_nodes + 1, 16, num_threads, [&](size_t /*thread*/, size_t from) {
            const table_row row =
                path_search(cut).from(from, [](uint32_t) { return max_path_length; });
            std::copy_n(row.lengths.begin(),
                        std::min<size_t>(row.lengths.size(), num_nodes - row.first),
                        lengths.data() + from * num_nodes + row.first);
        });

        std::vector<distance_table_view::row> rows;
        for (uint32_t node = 0; node < num_nodes; ++node)
            rows.push_back(
                {node * num_nodes, 0, num_nodes,
                 std::min(lengths[node * num_nodes + source], lengths[num_entries + node])});
        rows.push_back({});
        gap_table_view table{.source = source};
        table.distances.nodes = into.upload(nodes);
        table.distances.rows = into.upload(rows);
        table.distances.lengths = into.upload(lengths);
        table.to_far_side = table.distances.lengths + num_entries;
        return table;
    }

    const weighted_graph& graph;
    /// The edges to the near side, in rising order.
    std::vector<uint32_t> near_edges;
    /// Whether each detector's connected component has such an edge.
    std::vector<bool> is_matched;
};

} // namespace

std::vector<gap_finder> upload_gap_finders(const error_model& model, const error_mechanisms& edges,
                                           const weighted_graph& graph, const shot_matcher& matcher,
                                           const matcher_options& options, gpu::arena& into) {
    const boundary_sides sides(model, edges);
    if (!sides.flaw.empty())
        throw std::invalid_argument("matching has no gap for this model: " + sides.flaw +
                                    ". Use ensemble.");
    const auto num_cuts = static_cast<uint32_t>(std::bit_width(sides.max_sides - 1));
    std::vector<gap_finder> finders;
    for (uint32_t bit = 0; bit < num_cuts; ++bit) {
        const boundary_cut cut(graph, sides, bit);
        gap_finder finder = cut.upload_for_search(matcher.graph, into);
        finder.shift = options.own_weight_scale ? 0 : shift_for(graph);
        finder.nats_per_length =
            std::exp2(finder.shift) / options.own_weight_scale.value_or(graph.scale);
        if (matcher.table_capacity > 0 && !matcher.is_correlated()) {
            if (const auto table = cut.upload_table(
                    finder.shift, options.max_table_bytes / num_cuts, options.num_threads, into)) {
                finder.table = *table;
                finder.table.capacity = matcher.table_capacity;
            }
        }
        finders.push_back(finder);
    }
    return finders;
}

} // namespace gr::qec::decode::matching
