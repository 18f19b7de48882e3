#pragma once

// Estimates a code's distance from its matching graph.

#include "model/dem/error_model.h"

namespace gr::qec {

/// Returns the fewest edges in a path that leads from the boundary back to it and flips an
/// observable. Only the first 16 observables are tried. It returns 0 if there is no such path, or
/// if the model is not matchable.
size_t graph_distance(const error_model& model);

} // namespace gr::qec
