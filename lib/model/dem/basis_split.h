#pragma once

// Splits each decomposed error into one component for each basis, where the model allows.

#include "model/dem/error_model.h"

namespace gr::qec {

/// Returns the matchable model with other decompositions. Wherever several components of an error
/// lie in one connected component, and together have the effect of another of the model's
/// components, that one takes their place. Stim often splits an edge into two that lead to the
/// boundary, and a decoder would mistake those for correlated errors.
///
/// Only `written.components` and the components' probabilities change. A component that no error
/// has any longer gets the least probability of any, so that the same shots can be matched.
error_model split_by_basis(error_model model);

} // namespace gr::qec
