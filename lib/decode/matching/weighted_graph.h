#pragma once

// The matching graph with integer weights, in the host's memory.

#include "decode/matching/graph_view.h"
#include "gpu/arena.h"
#include "model/dem/detector_sets.h"

#include <optional>

namespace gr::qec::decode::matching {

/// Holds each edge's two ends, its even integer weight and the observables that it flips. The nodes
/// are the detectors.
struct weighted_graph {
    /// `edges` are those of the model's matching graph. Their weights are rounded to the same
    /// integers as the decoder `pymatching` uses, unless a `fixed_scale` is given.
    weighted_graph(const error_model& model, const error_mechanisms& edges,
                   std::optional<double> fixed_scale = std::nullopt);

    /// Copies the graph into the arena, and returns a view of the copy.
    graph_view upload(gpu::arena& into) const;

    /// Returns the even integer that stands for an edge of that probability.
    int32_t integer_weight(double probability) const;

    uint32_t num_nodes;
    std::vector<edge_ends> ends;
    std::vector<int32_t> weights;
    util::csr_matrix flips;
    /// The connected components of the graph.
    detector_sets components;
    /// The integer that stands for a weight, ln((1 - p) / p), of 1.
    double scale;
    /// No region grows to this radius under these weights, or under lower ones.
    double max_radius;
};

} // namespace gr::qec::decode::matching
