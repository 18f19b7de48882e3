#pragma once

// Prepares a matching graph for finding the complementary gap. A cut divides the boundary in two,
// so that a path from one part to the other changes the logical class. A finder finds the gap
// across one cut.

#include "decode/matching/gap_finder.h"
#include "decode/matching/weighted_graph.h"

namespace gr::qec::decode::matching {

struct matcher_options;

/// Returns a finder for each cut that the boundary needs, with its tables in the arena. There is
/// none if every shot has only one logical class. `graph` has those edges of the model, and
/// `matcher` is complete. Throws std::invalid_argument if the edges do not allow a gap.
std::vector<gap_finder> upload_gap_finders(const error_model& model, const error_mechanisms& edges,
                                           const weighted_graph& graph, const shot_matcher& matcher,
                                           const matcher_options& options, gpu::arena& into);

} // namespace gr::qec::decode::matching
