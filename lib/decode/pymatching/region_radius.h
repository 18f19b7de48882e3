#pragma once

// Bounds how far a matcher's regions can grow, so that its integer weights can be made to fit.

#include "model/dem/error_model.h"

namespace gr::qec::decode {

/// Returns a bound on the total dual variable of any detection event in any solvable shot, in units
/// of ln((1 - p) / p). No path to the boundary that a matching needs is longer than this, and no
/// path between two detectors is longer than twice this.
double max_region_radius(const error_model& model, const error_mechanisms& edges);

} // namespace gr::qec::decode
