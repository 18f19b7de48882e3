#pragma once

// Repairs the decompositions that would make a matcher mispredict a single error.

#include "model/dem/error_model.h"

namespace gr::qec {

/// Splits the detectors and observables of a written error, at its separators, into those of each
/// component.
std::vector<std::vector<uint32_t>> written_components(std::span<const uint32_t> targets);

/// Returns the model with two kinds of decomposition rewritten. Its whole errors do not change.
///
/// - A component that flips only observables is no edge, so it joins the error's first component
///   that flips a detector.
/// - An error that flips at most two detectors is an edge as a whole. Its components are joined if
///   matching would otherwise explain it by a less likely path that flips other observables.
///
/// Stim splits many edges harmlessly. Those stay split, so that matching gives PyMatching's
/// answers.
error_model with_repaired_decompositions(error_model model);

} // namespace gr::qec
