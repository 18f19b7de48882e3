// Builds a model again from its errors as they were written, with other probabilities.

#include "model/dem/other_priors.h"

#include "model/dem/decomposition_repair.h"

#include <fmt/format.h>

#include <cmath>

namespace gr::qec {
namespace {

/// Returns the model with those probabilities for its written errors.
error_model rebuilt_with(const error_model& model, const std::vector<double>& probabilities) {
    if (model.is_matrix)
        return model_of_columns(model.num_detectors, model.num_observables, model.written.targets,
                                probabilities);
    error_model_builder builder(model.num_detectors, model.num_observables);
    for (size_t error = 0; error < probabilities.size(); ++error) {
        auto components = written_components(model.written.targets[error]);
        builder.add(probabilities[error], components);
    }
    return with_repaired_decompositions(std::move(builder).finish());
}

} // namespace

const std::vector<double>& written_priors(const model& source) {
    return model_data::of(source).get_error_model().written.probabilities;
}

void check_priors(const model& source, std::span<const double> priors) {
    if (const size_t count = written_priors(source).size(); priors.size() != count)
        throw std::invalid_argument(fmt::format(
            "there are {} priors, but the model has {} errors as written", priors.size(), count));
    for (size_t error = 0; error < priors.size(); ++error)
        if (!(priors[error] >= 0 && priors[error] <= 1))
            throw std::invalid_argument(fmt::format(
                "prior {} is {}, which is not a probability from 0 to 1", error, priors[error]));
}

model with_priors(const model& source, const std::vector<double>& priors) {
    check_priors(source, priors);
    return model_data::with_errors(source,
                                   rebuilt_with(model_data::of(source).get_error_model(), priors));
}

model with_varying_priors(const model& source, const std::vector<uint32_t>& varying) {
    if (varying.empty())
        return source;
    const error_model& original = model_data::of(source).get_error_model();
    std::vector<double> priors = original.written.probabilities;
    std::vector<bool> is_named(priors.size());
    for (const uint32_t error : varying) {
        if (error >= priors.size())
            throw std::invalid_argument(
                fmt::format("varying names error {}, but the model has {} errors as written", error,
                            priors.size()));
        if (is_named[error])
            throw std::invalid_argument(fmt::format("varying names error {} twice", error));
        is_named[error] = true;
        priors[error] = nominal_probability(priors[error]);
    }
    error_model result =
        priors == original.written.probabilities ? original : rebuilt_with(original, priors);
    result.varying = varying;
    return model_data::with_errors(source, std::move(result));
}

std::span<const uint32_t> varying_errors(const model& source) {
    const model_data& data = model_data::of(source);
    return data.has_varying_priors ? data.get_error_model().varying : std::span<const uint32_t>();
}

/// Returns a probability that stands in for a varying one while a decoder is planned.
double nominal_probability(double probability) {
    // A decoder sizes its scratch memory by the nominal noise, so this is a usual rate.
    constexpr double instead_of_zero = 1e-3;
    constexpr double min_probability = 1e-30;
    const double folded = std::min(probability, 1 - probability);
    return folded < min_probability ? instead_of_zero : folded;
}

/// Returns a probability for each error as written, given one for each of `model.errors`.
std::vector<double> shared_among_written(const error_model& model,
                                         const std::vector<double>& probabilities) {
    const written_errors& written = model.written;
    const auto folded = [](double p) { return std::min(p, 1 - p); };
    std::vector<double> totals(model.errors.size());
    std::vector<size_t> last(model.errors.size());
    for (size_t error = 0; error < written.size(); ++error) {
        if (const uint32_t whole = written.merged[error]; whole != written_errors::no_error) {
            totals[whole] += folded(written.probabilities[error]);
            last[whole] = error;
        }
    }
    std::vector<double> result = written.probabilities;
    for (size_t error = 0; error < written.size(); ++error) {
        const uint32_t whole = written.merged[error];
        if (whole == written_errors::no_error)
            continue;
        // When independent errors merge, their values of 1 - 2p multiply.
        const double share = folded(written.probabilities[error]) / totals[whole];
        const double p = -std::expm1(share * std::log1p(-2 * folded(probabilities[whole]))) / 2;
        // The model's own deterministic flips stay, and one written error carries any new one.
        const bool flips = (written.probabilities[error] > 0.5) !=
                           (probabilities[whole] > 0.5 && last[whole] == error);
        result[error] = flips ? 1 - p : p;
    }
    return result;
}

} // namespace gr::qec
