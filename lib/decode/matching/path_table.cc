#include "decode/matching/path_table.h"

#include "util/thread_pool.h"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <queue>

namespace gr::qec::decode::matching {
namespace {

constexpr size_t entry_bytes = sizeof(int32_t) + sizeof(uint32_t);

std::vector<uint32_t> numbered_by_part(uint32_t count, const std::vector<graph_edge>& edges) {
    boost::disjoint_sets_with_storage<> parts(count);
    for (const graph_edge& edge : edges)
        if (edge.other != boundary_node)
            parts.union_set(size_t{edge.one}, size_t{edge.other});
    std::vector<size_t> part_of(count);
    for (size_t detector = 0; detector < count; ++detector)
        part_of[detector] = parts.find_set(detector);
    std::vector<uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](uint32_t detector) { return part_of[detector]; });
    std::vector<uint32_t> nodes(count);
    for (uint32_t node = 0; node < count; ++node)
        nodes[order[node]] = node;
    return nodes;
}

/// The boundary is one more node, the last, which paths leave but never enter.
struct adjacency {
    struct arc {
        uint32_t to;
        int32_t weight;
        uint32_t edge;
    };

    adjacency(uint32_t num_nodes, const std::vector<graph_edge>& edges) : of_node(num_nodes + 1) {
        for (uint32_t index = 0; index < edges.size(); ++index) {
            const auto [one, other, weight] = edges[index];
            const auto length = static_cast<int32_t>(std::min<uint32_t>(weight, longest));
            of_node[std::min(other, num_nodes)].push_back({one, length, index});
            if (other != boundary_node)
                of_node[one].push_back({other, length, index});
        }
    }

    std::vector<std::vector<arc>> of_node;
};

/// A stretch of one node's lengths and last edges.
struct band {
    uint32_t first = 0;
    std::vector<int32_t> lengths;
    std::vector<uint32_t> edges;
};

/// Dijkstra's algorithm.
class path_search {
public:
    path_search(const adjacency& graph, int32_t far)
        : d_graph(graph), d_far(far), d_lengths(graph.of_node.size(), far),
          d_edges(graph.of_node.size()) {}

    /// Reaches a node only by less than `far` and than `limit(node)`.
    template <class Limit>
    band from(uint32_t source, Limit limit) {
        uint32_t first = source;
        uint32_t last = source;
        d_lengths[source] = 0;
        for (d_open.push(source); !d_open.empty();) {
            const auto node = static_cast<uint32_t>(d_open.top());
            const auto so_far = static_cast<int32_t>(d_open.top() >> 32);
            d_open.pop();
            if (so_far > d_lengths[node])
                continue;
            first = std::min(first, node);
            last = std::max(last, node);
            for (const auto& [to, weight, edge] : d_graph.of_node[node]) {
                if (const int32_t length = so_far + weight;
                    length < d_lengths[to] && length < limit(to)) {
                    d_lengths[to] = length;
                    d_edges[to] = edge;
                    d_open.push(static_cast<uint64_t>(length) << 32 | to);
                }
            }
        }
        band found{first,
                   {d_lengths.begin() + first, d_lengths.begin() + last + 1},
                   {d_edges.begin() + first, d_edges.begin() + last + 1}};
        std::fill_n(d_lengths.begin() + first, found.lengths.size(), d_far);
        return found;
    }

private:
    const adjacency& d_graph;
    const int32_t d_far;
    std::vector<int32_t> d_lengths;
    std::vector<uint32_t> d_edges;
    std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> d_open;
};

/// The bands of every `stride`th node, or none if they have more than `most_entries`.
std::optional<std::vector<band>> bands_within(const adjacency& graph, int32_t far,
                                              const std::vector<int32_t>& to_boundary,
                                              size_t stride, size_t most_entries,
                                              size_t num_threads) {
    std::vector<band> bands(to_boundary.size() / stride);
    std::vector<std::optional<path_search>> searches(num_threads);
    std::atomic<size_t> num_entries = 0;
    util::parallel_for(bands.size(), 16, num_threads, [&](size_t thread, size_t index) {
        if (num_entries > most_entries)
            return;
        if (!searches[thread])
            searches[thread].emplace(graph, far);
        // Two nodes that are no nearer to each other than to the boundary are never matched.
        const int32_t own = to_boundary[index * stride];
        bands[index] = searches[thread]->from(
            index * stride, [&](uint32_t node) { return own + to_boundary[node]; });
        num_entries += bands[index].lengths.size();
    });
    return num_entries <= most_entries ? std::optional(std::move(bands)) : std::nullopt;
}

/// The bands' arrays of one kind, end to end on the device. It empties them on the way.
template <class T>
const T* joined(std::vector<band>& bands, std::vector<T> band::*array, size_t num_entries,
                gpu::device& device, gpu::arena& into) {
    constexpr size_t entries_per_copy = 1 << 22;
    T* all = into.zeros<T>(num_entries);
    const std::unique_ptr<gpu::queue> transfer = device.make_queue();
    std::vector<T> piece;
    size_t num_copied = 0;
    for (band& each : bands) {
        piece.insert(piece.end(), (each.*array).begin(), (each.*array).end());
        each.*array = std::vector<T>();
        if (piece.size() >= entries_per_copy || &each == &bands.back()) {
            transfer->copy(all + num_copied, piece.data(), piece.size() * sizeof(T));
            transfer->finish();
            num_copied += piece.size();
            piece.clear();
        }
    }
    return all;
}

} // namespace

path_table::path_table(uint32_t num_detectors, std::vector<graph_edge> edges,
                       const util::csr_matrix& flips, size_t most_bytes, size_t num_threads,
                       gpu::device& device, gpu::arena& into)
    : nodes(numbered_by_part(num_detectors, edges)) {
    std::vector<uint32_t> ends;
    for (graph_edge& edge : edges) {
        edge.one = nodes[edge.one];
        edge.other = edge.other == boundary_node ? boundary_node : nodes[edge.other];
        ends.push_back(edge.one ^ edge.other);
    }
    const adjacency graph(num_detectors, edges);
    const band outwards =
        path_search(graph, longest).from(num_detectors, [](uint32_t) { return longest; });
    std::vector<int32_t> to_boundary(outwards.first, longest);
    to_boundary.insert(to_boundary.end(), outwards.lengths.begin(), outwards.lengths.end() - 1);
    std::vector<uint32_t> edges_to_boundary(outwards.first);
    edges_to_boundary.insert(edges_to_boundary.end(), outwards.edges.begin(), outwards.edges.end());

    // A sample of the nodes rules most radii out quickly. At a radius of 0 a node has one entry.
    const size_t most_entries =
        std::clamp<size_t>(most_bytes / entry_bytes, num_detectors, UINT32_MAX);
    const size_t stride = 1 + num_detectors / 64;
    std::optional<std::vector<band>> bands;
    for (view.far = longest;; view.far = view.far / 8 * 6) {
        if (bands_within(graph, view.far, to_boundary, stride, most_entries / stride, num_threads))
            bands = bands_within(graph, view.far, to_boundary, 1, most_entries, num_threads);
        if (bands)
            break;
    }

    std::vector<paths_view::row> rows;
    uint32_t num_entries = 0;
    for (const band& each : *bands) {
        const auto count = static_cast<uint32_t>(each.lengths.size());
        rows.push_back(
            {num_entries, each.first, count, std::min(to_boundary[rows.size()], view.far)});
        num_entries += count;
    }
    num_bytes = num_entries * entry_bytes;
    view.rows = into.upload(rows);
    view.lengths = joined(*bands, &band::lengths, num_entries, device, into);
    view.last_edges = joined(*bands, &band::edges, num_entries, device, into);
    view.edges_to_boundary = into.upload(edges_to_boundary);
    view.ends = into.upload(ends);
    view.flips = into.upload(flips);
}

} // namespace gr::qec::decode::matching
