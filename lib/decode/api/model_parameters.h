#pragma once

// The parameters that change the model before a decoder sees it. They mean the same for every
// decoder that declares them, so generic code may apply them itself.

#include "model/dem/model_data.h"

#include <gnuradio/qec/decode/parameter_set.h>

namespace gr::qec::decode {

/// The name of the parameter that keeps only the X or the Z detectors.
inline constexpr const char* basis_key = "basis";
/// The name of the parameter that gives all errors one probability.
inline constexpr const char* error_rate_key = "error_rate";
/// The name of the parameter that gives each error a probability. It takes precedence over the one
/// for all errors.
inline constexpr const char* error_rates_key = "error_rate_vec";

/// These three return the declarations of those parameters, for a decoder to list among its own.
parameter_spec basis_parameter();
parameter_spec error_rate_parameter();
parameter_spec error_rates_parameter();

/// Returns a copy of the model whose written errors have the probabilities of `error_rate_vec`.
/// That parameter may have a number for each written error, or for each merged one. The second form
/// is applied here only if the model is decomposed and the decoder `keeps_components`, and each
/// number is then shared among the errors that were merged. In all other cases this returns
/// nothing, and the functions below apply the parameter.
std::optional<model> with_written_rates(const model& source, const parameter_set& parameters,
                                        bool keeps_components);

/// The model with the probabilities of `error_rate_vec`, or nothing if that is not given.
std::optional<error_model> with_error_rates(const model& source, const parameter_set& parameters);

/// The model with the probabilities of `error_rate_vec` or else `error_rate`, or nothing if neither
/// is given.
std::optional<error_model> with_rate_or_rates(const model& source, const parameter_set& parameters);

/// The errors that a decoder works with: those of `reweighted` or else the model's own, cut to
/// `basis`. Without that parameter, the result's `kept_detectors` is empty.
basis_model model_to_decode(const model& source, const parameter_set& parameters,
                            const std::optional<error_model>& reweighted);

} // namespace gr::qec::decode
