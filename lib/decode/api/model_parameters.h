#pragma once

// The parameters that change the model before a decoder sees it. They mean the same for every
// decoder that declares them, so generic code may apply them itself.

#include "model/dem/model_data.h"

#include <gnuradio/qec/decode/parameter_set.h>

namespace gr::qec::decode {

/// Keeps only the X or the Z detectors.
inline constexpr const char* basis_key = "basis";
/// Gives all errors one probability.
inline constexpr const char* error_rate_key = "error_rate";
/// Gives each error a probability. It takes precedence over the one for all errors.
inline constexpr const char* error_rates_key = "error_rate_vec";

parameter_spec basis_parameter();
parameter_spec error_rate_parameter();
parameter_spec error_rates_parameter();

/// The model with `error_rate_vec` applied to its errors as written. That is for rates that have a
/// number for each of those, and for a decoder that `keeps_components` of a decomposed model. In
/// all other cases it returns nothing, and the functions below apply the parameter.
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
