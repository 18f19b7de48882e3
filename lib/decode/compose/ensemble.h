#pragma once

// The decoder "ensemble", which comes close to the most likely error on any model. Many small
// decoders with perturbed priors each find a solution, and synthesis combines their best parts.
// ensemble_driver.h describes how they are run.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Returns the decoder's entry for the registry.
decoder_type ensemble_type();

/// Returns whether the model is of the kind on which Relay-BP is both quicker than the ensemble and
/// seldom wrong when it converges early: one basis of a large LDPC code. Such a model is sparse,
/// and unlike a surface or colour code has no edge that flips an observable.
bool suits_relay_bp(const error_model& model);

} // namespace gr::qec::decode
