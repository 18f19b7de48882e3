// Uploads a matching graph, chooses between the distance table and the local search, and lays out
// the workspaces. The table search looks up the distances between detection events in a table,
// while the local search grows a region around each event through the graph. A gap finder finds the
// gap across one cut, which divides the boundary of the graph in two.

#include "decode/matching/tables.h"

#include "decode/matching/assembly_tables.h"
#include "decode/matching/discount_rules.h"
#include "decode/matching/distance_table.h"
#include "decode/matching/gap_tables.h"
#include "decode/matching/varying_tables.h"
#include "decode/pymatching/graph.h"

#include <numeric>
#include <utility>

namespace gr::qec::decode::matching {
namespace {

/// By default, the table search takes at least and at most this many detection events. Its work on
/// a shot grows faster than their square, while the local search's grows about linearly, so a
/// model whose shots have more gets no table.
constexpr uint32_t min_table_capacity = 128;
constexpr uint32_t max_table_capacity = 400;

/// Returns a number of detection events that hardly any shot exceeds, given their mean. Detectors
/// fire in pairs, so the variance is about twice the mean.
uint32_t likely_limit(double mean) {
    constexpr double deviations = 7;
    return static_cast<uint32_t>(mean + deviations * std::sqrt(2 * mean));
}

/// Returns the most entries that one tree can have: one for each node that its outer regions cover,
/// and one for each region that turns inner.
uint32_t entry_limit(uint32_t num_nodes, uint32_t num_vertices) {
    return num_nodes + 2 * num_vertices;
}

} // namespace

double mean_detection_events(const error_model& model) {
    std::vector<double> probabilities(model.num_detectors);
    for (size_t error = 0; error < model.errors.size(); ++error)
        for (const uint32_t detector : model.detectors_of(model.errors.effects[error]))
            probabilities[detector] =
                xor_probability(probabilities[detector], model.errors.probabilities[error]);
    return std::reduce(probabilities.begin(), probabilities.end());
}

matching_tables::matching_tables(const error_model& model, const error_mechanisms& edges,
                                 const matcher_options& options, gpu::device& device)
    : d_arena(device), d_mean_events(mean_detection_events(model)) {
    d_view.syndrome_map = syndrome_map_of_edges(model, edges).upload(d_arena);
    std::vector<uint32_t> deterministic(util::ceil_div(model.num_detectors, 32U));
    for (const uint32_t detector : model.detectors_of(model.deterministic_flips))
        deterministic[detector / 32] ^= 1U << detector % 32;
    d_view.deterministic_detectors = d_arena.upload(deterministic);

    std::optional<varying_range> range;
    if (!model.varying.empty())
        range.emplace(model, edges);
    weighted_graph graph(model, edges, range ? std::optional(range->scale) : std::nullopt);
    d_view.graph = graph.upload(d_arena);
    d_view.scale = graph.scale;
    if (options.is_correlated)
        d_view.rules = upload_discount_rules(model, edges, graph, d_arena);
    if (options.is_correlated || options.assembles)
        d_view.assembly = upload_assembly(model, d_arena);
    if (range) {
        d_varying = upload_varying(model, options.rule, options.is_correlated, *range, d_arena);
        graph.max_radius = varying_range::max_radius;
    }

    const uint32_t likely = likely_limit(d_mean_events);
    const uint32_t capacity =
        std::min(model.num_detectors,
                 options.table_capacity.value_or(
                     likely > max_table_capacity ? 0 : std::max(likely, min_table_capacity)));
    if (const auto table = range || capacity == 0 || options.max_table_bytes == 0
                               ? std::nullopt
                               : build_distance_table(graph, options.max_table_bytes,
                                                      options.num_threads, device, d_arena)) {
        d_view.distances = table->view;
        d_view.table_capacity = capacity;
        d_table_bytes = table->num_bytes;
    }
    if (options.finds_gap)
        d_gap_finders = upload_gap_finders(model, edges, graph, d_view, options, d_arena);
}

/// The layout of a workspace that no shot outgrows.
workspace_layout matching_tables::full_layout() const {
    const uint32_t num_nodes = d_view.graph.num_nodes;
    return layout_for(num_nodes, entry_limit(num_nodes, num_nodes), true);
}

/// The layout of a smaller workspace, which nearly all of the model's own shots fit.
workspace_layout matching_tables::usual_layout() const {
    // At low noise, one stray detection event may still flood a ball of some hundreds of nodes.
    constexpr uint32_t min_entries = 512;
    constexpr uint32_t entries_per_vertex = 8;
    constexpr uint32_t min_vertices = 64;
    const uint32_t num_nodes = d_view.graph.num_nodes;
    const uint32_t max_vertices =
        std::min(num_nodes, std::max(min_vertices, likely_limit(d_mean_events)));
    return layout_for(max_vertices,
                      std::min(entry_limit(num_nodes, max_vertices),
                               min_entries + entries_per_vertex * max_vertices),
                      false);
}

/// The full or the usual layout of a gap finder's workspace.
workspace_layout matching_tables::gap_layout(bool is_full) const {
    uint32_t num_sources = 0;
    for (const gap_finder& finder : d_gap_finders)
        num_sources = std::max(num_sources, finder.num_sources);
    const uint32_t max_vertices =
        (is_full ? full_layout() : usual_layout()).max_vertices + num_sources + 1;
    // The gap's tree may cover the whole graph.
    return layout_for(max_vertices, entry_limit(d_view.graph.num_nodes + num_sources, max_vertices),
                      false, num_sources);
}

/// Lays out a workspace for that many vertices and queue entries, in a graph with `num_sources`
/// further nodes.
workspace_layout matching_tables::layout_for(uint32_t max_vertices, uint32_t max_entries,
                                             bool is_full, uint32_t num_sources) const {
    const graph_view& graph = d_view.graph;
    const uint32_t num_nodes = graph.num_nodes + num_sources;
    const size_t num_discounts = d_view.is_correlated() ? graph.num_edges : 0;
    const uint32_t num_joints = d_view.assembly.num_joints;
    workspace_layout layout{max_vertices, max_entries,
                            is_full ? num_joints : std::min(num_joints, 2 * max_vertices)};
    constexpr size_t cache_line = 128;
    size_t end = 0;
    // Appends an array to a part, and returns its offset.
    const auto append = [&](size_t bytes) {
        return std::exchange(end, util::round_up(end + bytes, cache_line));
    };
    append(d_view.syndrome_map.observable_bytes);
    layout.flags = append(util::ceil_div(num_nodes, 32U) * sizeof(node_flags));
    layout.edge_set_words =
        d_view.assembly.first_joints != nullptr ? util::ceil_div(graph.num_edges, 32U) : 0;
    layout.edge_sets = append(size_t{3} * layout.edge_set_words * sizeof(uint32_t));
    layout.small_bytes = std::exchange(end, 0);

    append(local_forest::bytes_for(max_vertices));
    layout.work_list = append(max_vertices * sizeof(uint32_t));
    layout.claims = append(num_nodes * sizeof(claim));
    layout.entries = append(max_entries * sizeof(flood_entry));
    layout.times = append(event_queue<gpu::warp_lanes>::words_for(max_entries) * 4);
    layout.discounts = append(num_discounts * sizeof(int32_t));
    layout.offers = append((1 + size_t{layout.max_offers}) * sizeof(uint32_t));
    layout.shot_weights = append(d_varying ? graph.num_edges * sizeof(int32_t) : 0);
    layout.large_bytes = end;
    return layout;
}

} // namespace gr::qec::decode::matching
