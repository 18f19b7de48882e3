// Declares the parameters `basis`, `error_rate` and `error_rate_vec`, and applies them to a model.

#include "decode/api/model_parameters.h"

#include "model/dem/other_priors.h"

#include <fmt/format.h>

namespace gr::qec::decode {
namespace {

/// The model with the probabilities `rates`, which the parameter `key` gave.
error_model with_rates_of(const std::string& key, const parameter_set& parameters,
                          const error_model& model, const std::vector<double>& rates) {
    if (model.has_changed_columns)
        parameters.refuse(key, "cannot replace priors of 0 or above 0.5: give it as the priors");
    return with_probabilities(model, rates);
}

} // namespace

parameter_spec basis_parameter() {
    return {.name = basis_key,
            .type = parameter_type::word,
            .help = "Decode one basis's detectors only; needs a model made from a circuit",
            .choices = {"X", "Z"}};
}

parameter_spec error_rate_parameter() {
    return {.name = error_rate_key,
            .type = parameter_type::real,
            .help = "One probability for all errors, in place of the model's",
            .least = 0,
            .most = 1};
}

parameter_spec error_rates_parameter() {
    return {.name = error_rates_key,
            .type = parameter_type::reals,
            .help = "A probability for each error, in place of the model's",
            .least = 0,
            .most = 1};
}

/// Returns a copy of the model whose written errors have the probabilities of `error_rate_vec`.
std::optional<model> with_written_rates(const model& source, const parameter_set& parameters,
                                        bool keeps_components) {
    for (const char* key : {error_rate_key, error_rates_key})
        if (parameters.has(key) && !varying_errors(source).empty())
            parameters.refuse(key, "does not go with varying: give the rates to set_priors");
    const auto rates = parameters.find<std::vector<double>>(error_rates_key);
    if (!rates)
        return std::nullopt;
    const error_model& model = model_data::of(source).get_error_model();
    const bool are_merged = rates->size() == model.errors.size();
    if (are_merged ? !(keeps_components && model.is_decomposed())
                   : rates->size() != model.written.size())
        return std::nullopt;
    return with_priors(source, are_merged ? shared_among_written(model, *rates) : *rates);
}

std::optional<error_model> with_error_rates(const model& source, const parameter_set& parameters) {
    const auto rates = parameters.find<std::vector<double>>(error_rates_key);
    if (!rates)
        return std::nullopt;
    const error_model& model = model_data::of(source).get_error_model();
    if (rates->size() != model.errors.size())
        parameters.refuse(error_rates_key, fmt::format("has {} numbers, but there are {} errors",
                                                       rates->size(), model.errors.size()));
    return with_rates_of(error_rates_key, parameters, model, *rates);
}

/// Returns the model with the probabilities of `error_rate_vec` or else `error_rate`, or nothing if
/// neither is given.
std::optional<error_model> with_rate_or_rates(const model& source,
                                              const parameter_set& parameters) {
    if (parameters.has(error_rates_key) || !parameters.has(error_rate_key))
        return with_error_rates(source, parameters);
    const error_model& model = model_data::of(source).get_error_model();
    return with_rates_of(error_rate_key, parameters, model,
                         std::vector(model.errors.size(), parameters.get<double>(error_rate_key)));
}

/// The errors that a decoder works with: those of `reweighted` or else the model's own, cut to
/// `basis`.
basis_model model_to_decode(const model& source, const parameter_set& parameters,
                            const std::optional<error_model>& reweighted) {
    const model_data& data = model_data::of(source);
    if (!parameters.has(basis_key))
        return {{}, reweighted ? *reweighted : data.get_error_model()};
    basis_model kept = data.one_basis(parameters.get<std::string>(basis_key));
    if (reweighted)
        kept.model = restrict_to_detectors(*reweighted, kept.kept_detectors);
    return kept;
}

} // namespace gr::qec::decode
