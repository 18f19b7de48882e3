#pragma once

// The distance table as a kernel reads it: the shortest paths between the nodes of a matching
// graph, and from each node to the boundary.

#include "decode/matching/graph_view.h"

namespace gr::qec::decode::matching {

/// No length in a table is greater than this, so that sums of a few lengths fit in 32 bits.
constexpr int32_t max_path_length = 1 << 29;

/// A view of the table in a device's memory. Every length is even.
///
/// A path that the table does not hold is given the length `max_path_length`. Either the path is at
/// least that long, or its ends are no nearer to each other than to the boundary and need never be
/// matched. So a minimum-weight matching that uses no such path is one of the whole graph too.
struct distance_table_view {
    /// Locates the paths of one node. It has an entry for each of the `count` nodes from `first`
    /// on.
    struct alignas(16) row {
        /// The position of the row's first entry in `lengths` and in `last_edges`.
        uint32_t offset;
        uint32_t first;
        uint32_t count;
        /// The length of the node's shortest path to the boundary, or `max_path_length` if that is
        /// less.
        int32_t to_boundary;
    };

    /// Whether some matching may need a path that is too long for the table.
    bool may_lack_paths;
    /// For each detector, its node in the table. The nodes of a connected component are consecutive
    /// and in the detectors' order, which keeps the table's rows short.
    const uint32_t* nodes;
    /// There is one row for each node.
    const row* rows;
    /// For each entry, the length of the shortest path from the row's node to the entry's node.
    const int32_t* lengths;
    /// For each entry, the edge of that path that touches the entry's node.
    const uint32_t* last_edges;
    /// For each node, the first edge of its shortest path to the boundary.
    const uint32_t* edges_to_boundary;
    /// For each edge, the XOR of its two nodes, so that either node gives the other.
    const uint32_t* ends;

    /// Returns the distance from the row's node to the node `to`, if the table holds it.
    QEC_HOST_DEVICE int32_t length(const row& from, uint32_t to) const {
        const uint32_t at = to - from.first;
        return at < from.count ? lengths[from.offset + at] : max_path_length;
    }

    /// Calls `visit` with each edge of the shortest path between two nodes, which the table must
    /// hold. `to` may be `boundary_node`.
    template <class Visit>
    QEC_HOST_DEVICE void walk(uint32_t from, uint32_t to, Visit visit) const {
        const row goal = to == boundary_node ? row{} : rows[to];
        const uint32_t* steps = to == boundary_node ? edges_to_boundary : last_edges + goal.offset;
        while (from != to) {
            const uint32_t edge = steps[from - goal.first];
            visit(edge);
            from ^= ends[edge];
        }
    }
};

} // namespace gr::qec::decode::matching
