#pragma once

#include "util/csr_matrix.h"

namespace gr::qec::decode::matching {

/// No length in a table is greater, so that sums of a few fit 32 bits.
constexpr int32_t longest = 1 << 29;
constexpr uint32_t boundary_node = UINT32_MAX;

/// Shortest paths between the nodes of a matching graph. Every length is even.
///
/// A length of `far` stands for no path that is known. It is a lower bound wherever it matters, so
/// a lightest matching that uses none is one of the whole graph too.
struct paths_view {
    /// A node's entries are for the nodes from `first` on.
    struct alignas(16) row {
        uint32_t offset;
        uint32_t first;
        uint32_t count;
        int32_t to_boundary;
    };

    int32_t far;
    const row* rows;
    const int32_t* lengths;
    /// Beside each length: the path's edge at the entry's node.
    const uint32_t* last_edges;
    /// For each node.
    const uint32_t* edges_to_boundary;
    /// For each edge: the XOR of its two nodes, and the observables that it flips.
    const uint32_t* ends;
    util::csr_view flips;

    QEC_HOST_DEVICE int32_t length(const row& from, uint32_t to) const {
        const uint32_t at = to - from.first;
        return at < from.count ? lengths[from.offset + at] : far;
    }

    /// Calls `visit` with each edge of a known path, which may end at `boundary_node`.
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
