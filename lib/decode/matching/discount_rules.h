#pragma once

// Works out, when a model loads, the discounts of correlated matching. A discount is what the
// second matching takes off an edge's weight, because the first chose another component of the same
// error.

#include "decode/matching/discounts.h"
#include "decode/matching/weighted_graph.h"

namespace gr::qec::decode::matching {

/// The pairs of edges that are components of one error.
struct edge_pairs {
    /// For each edge, those that it shares an error with, in rising order.
    util::csr_matrix partners;
    /// For each entry of `partners`, the written errors that have both edges.
    util::csr_matrix errors;
    /// The factor by which the conditional probabilities are scaled.
    double caution;
};

/// Returns those pairs for a model. `edges` are those of its matching graph.
edge_pairs pairs_of_edges(const error_model& model, const error_mechanisms& edges);

/// Returns the rules that the model's decomposed errors imply, in the arena's memory. `edges` and
/// `graph` are those of that model.
discount_rules_view upload_discount_rules(const error_model& model, const error_mechanisms& edges,
                                          const weighted_graph& graph, gpu::arena& into);

} // namespace gr::qec::decode::matching
