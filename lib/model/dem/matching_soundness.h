#pragma once

// Tells whether plain matching suits a model, from the model's structure alone.

#include "model/dem/error_model.h"

namespace gr::qec {

/// Returns why plain matching is unsound for a matchable model, or an empty string if it is sound.
///
/// Matching is sound if the detectors fall into bases, such as X and Z, and every error is one edge
/// in each basis that has an observable. Matching is then exact for that basis's detectors, and
/// only ignores the correlations between bases. Surface, repetition, toric and honeycomb codes are
/// so. Colour codes and transversal gates are not, even where Stim can decompose their errors. The
/// test takes linear time, and does not depend on a code's distance.
std::string why_matching_is_unsound(const error_model& model);

/// Returns the heralds of a matchable model, in rising order. A herald is a detector that has no
/// edge to any other, but fires together with errors elsewhere. heralds.h says how they are used.
std::vector<uint32_t> heralds_of(const error_model& model);

} // namespace gr::qec
