#pragma once

#include "model/dem/model_data.h"
#include <gnuradio/qec/decode/parameter_set.h>

#include <fmt/format.h>

namespace gr::qec::decode {

inline parameter_spec error_rates_parameter() {
    return {"error_rate_vec",
            parameter_type::reals,
            std::nullopt,
            "A probability for each error, in place of the model's",
            0,
            1};
}

/// The model with the probabilities that the parameter `name` gives.
inline error_model with_rates_of(const std::string& name, const parameter_set& parameters,
                                 const error_model& model, const std::vector<double>& rates) {
    if (model.has_changed_columns)
        parameters.refuse(name, "cannot replace priors of 0 or above 0.5: give it as the priors");
    return with_probabilities(model, rates);
}

/// The model with `error_rate_vec`, if that is given.
inline std::optional<error_model> with_error_rates(const model& source,
                                                   const parameter_set& parameters) {
    const auto rates = parameters.find<std::vector<double>>("error_rate_vec");
    if (!rates)
        return std::nullopt;
    const error_model& model = model_data::of(source).tables();
    if (rates->size() != model.errors.size())
        parameters.refuse("error_rate_vec", fmt::format("has {} numbers, but there are {} errors",
                                                        rates->size(), model.errors.size()));
    return with_rates_of("error_rate_vec", parameters, model, *rates);
}

/// Likewise, or else with `error_rate` for every error.
inline std::optional<error_model> with_rate_or_rates(const model& model,
                                                     const parameter_set& parameters) {
    if (parameters.has("error_rate_vec") || !parameters.has("error_rate"))
        return with_error_rates(model, parameters);
    const error_model& given = model_data::of(model).tables();
    return with_rates_of("error_rate", parameters, given,
                         std::vector(given.errors.size(), parameters.get<double>("error_rate")));
}

/// The model's tables, or those that stand in for them, cut to the parameter `basis` if that is
/// given. Otherwise `kept_detectors` is empty.
inline basis_model tables_to_decode(const model& model, const parameter_set& parameters,
                                    const std::optional<error_model>& reweighted) {
    const model_data& data = model_data::of(model);
    if (!parameters.has("basis"))
        return {{}, reweighted ? *reweighted : data.tables()};
    basis_model kept = data.one_basis(parameters.get<std::string>("basis"));
    if (reweighted)
        kept.tables = restricted(*reweighted, kept.kept_detectors);
    return kept;
}

} // namespace gr::qec::decode
