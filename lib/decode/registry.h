#pragma once

// The list of all decoders, and the way from a decoder's name to its plan.

#include "decode/api/decoder.h"

#include <optional>

namespace gr::qec::decode {

/// Our own decoders, and then those of plug-ins and of the program. It loads the plug-ins.
QEC_API std::vector<const decoder_type*> decoder_types();

/// The registered decoder of that name, or null. It does not load the plug-ins.
const decoder_type* find_decoder(std::string_view name);

/// The decoder that a name stands for, and how to set it up.
struct decoder_choice {
    const decoder_type* kind;
    /// The given parameters, and those that "auto" adds.
    parameter_map parameters;
    /// Why "auto" chose it, as a phrase for `method`. It is empty if the decoder was named.
    std::string reason;
    /// The value for prepared::warning. Without one, prepare() examines the model that it is given.
    std::optional<std::string> warning;
};

/// The decoder of that name, or the one that "auto" stands for with this model, these parameters,
/// this kind of device and these outputs. Only "auto" analyses the model. Throws
/// std::invalid_argument for an unknown name.
QEC_API decoder_choice choose_decoder(const std::string& name, const model& model,
                                      const parameter_map& parameters = {}, bool is_on_gpu = false,
                                      const field_set& wanted = {});

/// The decoder that "auto" stood for in release 0.1, which is matching wherever that is possible.
QEC_API const decoder_type&
former_automatic_decoder(const model& model, const parameter_map& parameters, bool is_on_gpu);

/// A sentence that says why that matcher is unsound for the model. It is empty if it is sound, or
/// if the decoder is no matcher. The decoder must accept the model.
std::string soundness_warning(const decoder_type& kind, const model& model);

/// Throws std::invalid_argument if the decoder refuses the model.
QEC_API void check_accepts_model(const decoder_type& kind, const model& model);

/// Throws std::invalid_argument if the decoder does not offer all those fields.
QEC_API void check_offers(const decoder_type& kind, const field_set& wanted);

/// Throws std::invalid_argument if the decoder, which accepts the model, cannot give those fields
/// for it.
QEC_API void check_offers_for_model(const decoder_type& kind, const model& model,
                                    const field_set& wanted);

/// The given parameters that the others leave without an effect. It may throw bad_parameter.
parameter_warnings unused_parameters(const decoder_type& kind, const parameter_map& given);

/// The errors that the decoder's outputs `errors` and `marginals` have an entry for, in order.
QEC_API error_table columns_of(const decoder_type& kind, const model& model,
                               const parameter_map& parameters);

/// Plans the decoder of that name, on `preferred` if it can run there and otherwise on the host.
/// Its batches may have the `wanted` fields, and any others that it offers and that need no
/// plan of their own. If the model has varying errors, they must also have `priors`.
/// Throws std::invalid_argument for a name, a parameter, a model or a field that it does not take.
prepared prepare(const std::string& name, const model& model, const parameter_map& parameters,
                 gpu::device& preferred, const field_set& wanted = {});

/// Does the same for a decoder that has been chosen already.
prepared prepare(const decoder_choice& choice, const model& model, gpu::device& preferred,
                 const field_set& wanted = {});

} // namespace gr::qec::decode
