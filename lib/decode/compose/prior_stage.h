#pragma once

// The stage around every decoder whose priors vary from shot to shot. It does for each shot what
// building a model does once:
// - It checks the priors, and adds those that follow from heralds.
// - It takes each error with p > 0.5 as having happened. So it flips that error's detectors in a
//   copy of the shot, and afterwards its observables in the prediction.
// - It merges the errors that have one effect, and gives the decoder their log-likelihood ratios.

#include "decode/api/decoder.h"
#include "model/dem/heralds.h"

namespace gr::qec::decode {

/// Puts the stage around a decoder that was planned for `source`, which has varying errors.
/// `heralded` is null, or is what that model came from.
prepared with_prior_stage(prepared inner, const model& source, const parameter_set& parameters,
                          const heralded_model* heralded);

} // namespace gr::qec::decode
