#pragma once

// The matching graph as a kernel reads it, and the weights that its edges have in one shot. The
// nodes are the detectors.

#include "util/csr_matrix.h"

namespace gr::qec::decode::matching {

/// Stands for the boundary wherever a node is expected.
constexpr uint32_t boundary_node = UINT32_MAX;

/// The two nodes of an edge. Only the second may be `boundary_node`.
struct alignas(8) edge_ends {
    uint32_t one;
    uint32_t other;
};

/// An edge as one of its nodes sees it.
struct alignas(8) arc {
    /// The node at the far end, or `boundary_node`.
    uint32_t to;
    uint32_t edge;
};

/// A view of the graph in a device's memory. No two edges have the same ends.
struct graph_view {
    uint32_t num_nodes;
    uint32_t num_edges;
    /// A node's arcs run from `first_arcs[node]` up to `first_arcs[node + 1]`.
    const uint32_t* first_arcs;
    const arc* arcs;
    const edge_ends* ends;
    /// The model's own weight of each edge. It is even, so that two regions always meet at an
    /// integer time.
    const int32_t* weights;
    /// For each edge, the observables that it flips.
    util::csr_view flips;
};

/// The weights under which one shot is matched. All are even.
struct shot_weights {
    /// A negative weight stands for an edge that has been flipped beforehand, and that costs the
    /// absolute value to flip back.
    const int32_t* of_edge;

    QEC_HOST_DEVICE int32_t operator[](uint32_t edge) const {
        return of_edge[edge] < 0 ? -of_edge[edge] : of_edge[edge];
    }
};

} // namespace gr::qec::decode::matching
