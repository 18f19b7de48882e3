// Builds the distance table of a matching graph, by running Dijkstra's algorithm from the boundary
// and then from every node.

#include "decode/matching/distance_table.h"

#include "decode/matching/path_search.h"
#include "util/resource_limits.h"
#include "util/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <numeric>

namespace gr::qec::decode::matching {
namespace {

/// An entry of the table is a path's length and its last edge.
constexpr size_t entry_bytes = sizeof(int32_t) + sizeof(uint32_t);

/// Returns a node for each detector, such that each connected component's nodes are consecutive.
std::vector<uint32_t> number_by_component(const weighted_graph& graph) {
    const uint32_t count = graph.num_nodes;
    std::vector<uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {},
                             [&](uint32_t detector) { return graph.components.set_of(detector); });
    std::vector<uint32_t> nodes(count);
    for (uint32_t node = 0; node < count; ++node)
        nodes[order[node]] = node;
    return nodes;
}

/// Returns the rows of every `stride`th node, or nothing if they have more than `max_entries`
/// entries in all.
std::optional<std::vector<table_row>> rows_within(const adjacency& graph,
                                                  const std::vector<int32_t>& to_boundary,
                                                  size_t stride, size_t max_entries,
                                                  size_t num_threads) {
    std::vector<table_row> table_rows(to_boundary.size() / stride);
    std::vector<std::optional<path_search>> searches(num_threads);
    std::atomic<size_t> num_entries = 0;
    util::parallel_for(table_rows.size(), 16, num_threads, [&](size_t thread, size_t index) {
        if (num_entries > max_entries)
            return;
        if (!searches[thread])
            searches[thread].emplace(graph);
        // Two nodes that are no nearer to each other than to the boundary need never be matched.
        const int32_t source_to_boundary = to_boundary[index * stride];
        table_rows[index] = searches[thread]->from(
            index * stride, [&](uint32_t node) { return source_to_boundary + to_boundary[node]; });
        num_entries += table_rows[index].lengths.size();
    });
    return num_entries <= max_entries ? std::optional(std::move(table_rows)) : std::nullopt;
}

/// Copies one array of every row to the device, end to end, and returns the copy. It frees the
/// rows' arrays on the way, to save host memory.
template <class T>
const T* upload_concatenated(std::vector<table_row>& table_rows, std::vector<T> table_row::*array,
                             size_t num_entries, gpu::device& device, gpu::arena& into) {
    constexpr size_t entries_per_copy = 1 << 22;
    T* result = into.zeros<T>(num_entries);
    const std::unique_ptr<gpu::queue> transfer = device.make_queue();
    std::vector<T> chunk;
    size_t num_copied = 0;
    for (table_row& row : table_rows) {
        chunk.insert(chunk.end(), (row.*array).begin(), (row.*array).end());
        row.*array = std::vector<T>();
        if (chunk.size() >= entries_per_copy || &row == &table_rows.back()) {
            transfer->copy(result + num_copied, chunk.data(), chunk.size() * sizeof(T));
            transfer->finish();
            num_copied += chunk.size();
            chunk.clear();
        }
    }
    return result;
}

} // namespace

std::optional<distance_table> build_distance_table(const weighted_graph& source, size_t max_bytes,
                                                   size_t num_threads, gpu::device& device,
                                                   gpu::arena& into) {
    const uint32_t num_detectors = source.num_nodes;
    const std::vector<uint32_t> nodes = number_by_component(source);
    std::vector<graph_edge> edges;
    std::vector<uint32_t> ends;
    for (size_t edge = 0; edge < source.ends.size(); ++edge) {
        const auto [one, other] = source.ends[edge];
        edges.push_back({nodes[one], other == boundary_node ? boundary_node : nodes[other],
                         source.weights[edge]});
        ends.push_back(edges.back().one ^ edges.back().other);
    }
    const adjacency graph(num_detectors, edges);
    const table_row from_boundary =
        path_search(graph).from(num_detectors, [](uint32_t) { return max_path_length; });
    std::vector<int32_t> to_boundary(from_boundary.first, max_path_length);
    to_boundary.insert(to_boundary.end(), from_boundary.lengths.begin(),
                       from_boundary.lengths.end() - 1);
    std::vector<uint32_t> edges_to_boundary(from_boundary.first);
    edges_to_boundary.insert(edges_to_boundary.end(), from_boundary.edges.begin(),
                             from_boundary.edges.end());

    // A sample of the nodes rules out a table that is far too large, in little time and memory.
    const size_t max_entries = std::min<size_t>(max_bytes / entry_bytes, UINT32_MAX);
    const size_t stride = 1 + num_detectors / 64;
    const auto sample =
        rows_within(graph, to_boundary, stride, 2 * max_entries / stride, num_threads);
    if (!sample)
        return std::nullopt;
    size_t num_sampled = 0;
    for (const table_row& row : *sample)
        num_sampled += row.lengths.size();
    util::check_memory(
        static_cast<double>(std::min(num_sampled * stride, max_entries) * entry_bytes),
        "the distance table", "lower table_bytes");
    auto table_rows = rows_within(graph, to_boundary, 1, max_entries, num_threads);
    if (!table_rows)
        return std::nullopt;

    std::vector<distance_table_view::row> rows;
    uint32_t num_entries = 0;
    for (const table_row& row : *table_rows) {
        const auto count = static_cast<uint32_t>(row.lengths.size());
        rows.push_back({num_entries, row.first, count, to_boundary[rows.size()]});
        num_entries += count;
    }
    distance_table_view view{.may_lack_paths = 2 * source.max_radius >= max_path_length};
    view.nodes = into.upload(nodes);
    view.rows = into.upload(rows);
    view.lengths = upload_concatenated(*table_rows, &table_row::lengths, num_entries, device, into);
    view.last_edges =
        upload_concatenated(*table_rows, &table_row::edges, num_entries, device, into);
    view.edges_to_boundary = into.upload(edges_to_boundary);
    view.ends = into.upload(ends);
    return distance_table{view, num_entries * entry_bytes};
}

} // namespace gr::qec::decode::matching
