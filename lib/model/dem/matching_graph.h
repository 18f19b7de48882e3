#pragma once

// The graph on which a matchable model is matched. Its nodes are the detectors and the boundary,
// and it has an edge for each pair of nodes that some component of an error flips. Components are
// the parts between `^` separators, and in a matchable model none flips more than two detectors.

#include "model/dem/error_model.h"

namespace gr::qec {

/// What becomes of parallel components, which flip the same detectors. All rules but the first are
/// PyMatching's merge strategies.
enum class merge_rule {
    /// The likeliest component gives the edge its probability and its observables.
    likeliest,
    /// The edge has the probability that an odd number of the components happen, and the first
    /// one's observables.
    independent,
    /// The edge is the likeliest component, or the first of several.
    smallest_weight,
    /// The edge is the first component.
    keep_original,
    /// The edge is the last component.
    replace
};

/// The edges of a model, and the way from its errors to them. A model that is not matchable has no
/// edges.
struct matching_graph {
    matching_graph(const error_model& model, merge_rule rule);

    /// The edges that make up the error with that index in `model.written`. An error that never
    /// varies, because its probability is 0 or 1, has none.
    std::vector<uint32_t> edges_of(const error_model& model, size_t written_error) const;

    /// The edges that make up each of `model.errors`. Where written errors with one effect are
    /// decomposed in different ways, it takes the first with the fewest components.
    util::csr_matrix edges_of_merged_errors(const error_model& model) const;

    /// The edges, in order of first appearance. Each flips one or two detectors.
    error_mechanisms edges;
    /// The edge of each of the model's components.
    std::vector<uint32_t> edge_of_component;
};

} // namespace gr::qec
