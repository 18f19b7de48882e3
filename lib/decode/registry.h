#pragma once

// The list of all decoders, and the way from a decoder's name to its plan.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Our own decoders, and then those of plug-ins and of the program. It loads the plug-ins.
QEC_API std::vector<const decoder_type*> decoder_types();

/// The registered decoder of that name, or null. It does not load the plug-ins.
const decoder_type* find_decoder(std::string_view name);

/// The decoder of that name, or the one that "auto" stands for with this model, these parameters
/// and this kind of device. Throws std::invalid_argument for an unknown name.
QEC_API const decoder_type& choose_decoder(const std::string& name, const model& model,
                                           const parameter_map& parameters = {},
                                           bool is_on_gpu = false);

/// Throws std::invalid_argument if the decoder refuses the model.
QEC_API void check_accepts_model(const decoder_type& kind, const model& model);

/// Throws std::invalid_argument if the decoder does not offer all those fields.
QEC_API void check_offers(const decoder_type& kind, const field_set& wanted);

/// The given parameters that the others leave without an effect. It may throw bad_parameter.
parameter_warnings unused_parameters(const decoder_type& kind, const parameter_map& given);

/// Plans the decoder of that name, on `preferred` if it can run there and otherwise on the host.
/// Its batches may have the `wanted` fields, and any others that it offers and that are not large.
/// Throws std::invalid_argument for a name, a parameter, a model or a field that it does not take.
prepared prepare(const std::string& name, const model& model, const parameter_map& parameters,
                 gpu::device& preferred, const field_set& wanted = {});

} // namespace gr::qec::decode
