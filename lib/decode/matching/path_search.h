#pragma once

// Dijkstra's algorithm on a matching graph, which builds the rows of distance tables on the host.

#include "decode/matching/distance_table_view.h"

#include <algorithm>
#include <queue>

namespace gr::qec::decode::matching {

/// An edge between two nodes, of which the second may be `boundary_node`.
struct graph_edge {
    uint32_t one;
    uint32_t other;
    int32_t weight;
};

/// The graph as adjacency lists. The boundary is one more node, the last, which paths may leave but
/// never enter.
struct adjacency {
    /// One direction of the edge with the index `edge`.
    struct arc {
        uint32_t to;
        int32_t weight;
        uint32_t edge;
    };

    adjacency(uint32_t num_nodes, const std::vector<graph_edge>& edges) : of_node(num_nodes + 1) {
        for (uint32_t index = 0; index < edges.size(); ++index) {
            const auto [one, other, length] = edges[index];
            of_node[std::min(other, num_nodes)].push_back({one, length, index});
            if (other != boundary_node)
                of_node[one].push_back({other, length, index});
        }
    }

    std::vector<std::vector<arc>> of_node;
};

/// One row of the table: the lengths and last edges of the shortest paths from one source to the
/// consecutive nodes from `first` on. A node among them that was not reached has the length
/// `max_path_length`.
struct table_row {
    uint32_t first = 0;
    std::vector<int32_t> lengths;
    std::vector<uint32_t> edges;
};

/// Runs Dijkstra's algorithm from one source after another, and reuses its memory.
class path_search {
public:
    explicit path_search(const adjacency& graph)
        : d_graph(graph), d_lengths(graph.of_node.size(), max_path_length),
          d_edges(graph.of_node.size()) {}

    /// Returns the shortest paths from `source`. A node counts as reached only by a path that is
    /// shorter than both `max_path_length` and `limit(node)`.
    template <class Limit>
    table_row from(uint32_t source, Limit limit) {
        uint32_t first = source;
        uint32_t last = source;
        d_lengths[source] = 0;
        for (d_queue.push(source); !d_queue.empty();) {
            const auto node = static_cast<uint32_t>(d_queue.top());
            const auto node_length = static_cast<int32_t>(d_queue.top() >> 32);
            d_queue.pop();
            if (node_length > d_lengths[node])
                continue;
            first = std::min(first, node);
            last = std::max(last, node);
            for (const auto& [to, weight, edge] : d_graph.of_node[node]) {
                if (const int32_t length = node_length + weight;
                    length < d_lengths[to] && length < limit(to)) {
                    d_lengths[to] = length;
                    d_edges[to] = edge;
                    d_queue.push(static_cast<uint64_t>(length) << 32 | to);
                }
            }
        }
        table_row found{first,
                        {d_lengths.begin() + first, d_lengths.begin() + last + 1},
                        {d_edges.begin() + first, d_edges.begin() + last + 1}};
        std::fill_n(d_lengths.begin() + first, found.lengths.size(), max_path_length);
        return found;
    }

private:
    const adjacency& d_graph;
    /// The shortest length so far to each node. Between searches, all are `max_path_length`.
    std::vector<int32_t> d_lengths;
    std::vector<uint32_t> d_edges;
    /// The nodes to visit. An entry has the length in its high half and the node in its low half.
    std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> d_queue;
};

} // namespace gr::qec::decode::matching
