#pragma once

// Works out, when a model loads, the discounts of correlated matching.

#include "decode/matching/discounts.h"
#include "decode/matching/weighted_graph.h"

namespace gr::qec::decode::matching {

/// Returns the rules that the model's decomposed errors imply, in the arena's memory. `edges` and
/// `graph` are those of that model.
discount_rules_view upload_discount_rules(const error_model& model, const error_mechanisms& edges,
                                          const weighted_graph& graph, gpu::arena& into);

} // namespace gr::qec::decode::matching
