#pragma once

// Sorts a matching graph's edges to the boundary into sides, which tell its logical classes apart.

#include "model/dem/error_model.h"

namespace gr::qec::decode::matching {

/// Adding a detector to an observable changes no logical class. In a planar code, that can take the
/// observables off every edge between two detectors. Two edges from one connected component to the
/// boundary are then on the same side if they flip the same observables. So a path between two
/// edges changes the class exactly if they are on different sides.
struct boundary_sides {
    /// `edges` are the model's components, or the edges of its matching graph.
    boundary_sides(const error_model& model, const error_mechanisms& edges);

    /// For each edge to the boundary, its side, counted from 0 in each connected component. It is 0
    /// for the other edges.
    std::vector<uint32_t> of_edge;
    /// The most sides of any connected component.
    uint32_t max_sides = 1;
    /// Why the sides do not tell all classes apart. It is empty if they do.
    std::string flaw;
};

/// Returns why matching cannot find the model's gap and which decoder can, or an empty string. The
/// model must be matchable.
std::string why_matching_has_no_gap(const error_model& model);

} // namespace gr::qec::decode::matching
