// Rewrites a model's heralded errors as errors of one component each, whose priors vary.

#include "model/dem/heralds.h"

#include "model/dem/decomposition_repair.h"
#include "model/dem/matching_soundness.h"
#include "model/dem/other_priors.h"

#include <map>

namespace gr::qec {
namespace {

using target_list = std::vector<uint32_t>;

/// A heralded component keeps this probability while its herald is quiet. So a shot is still solved
/// if it was sampled from independent errors, two of which may cancel their herald.
constexpr double unheralded_probability = 1e-9;

/// The total probability of some errors.
struct error_sum {
    /// The total with the varying errors' nominal probabilities.
    double nominal = 0;
    double fixed = 0;
    std::vector<uint32_t> columns;

    /// Adds an error to the sum. `column` is its position among the varying errors, if it is one.
    void add(double probability, std::optional<uint32_t> column) {
        nominal += probability;
        if (column)
            columns.push_back(*column);
        else
            fixed += probability;
    }

    void append_to(probability_sums& sums) const {
        sums.fixed.push_back(fixed);
        sums.columns.push_back(columns);
    }
};

/// Collects the errors of the new model in the order of the old one's, so that the components keep
/// their order.
class herald_rewriter {
public:
    herald_rewriter(const error_model& model, const std::vector<uint32_t>& heralds)
        : d_model(model), d_varying(model.varying.size()) {
        for (const uint32_t herald : heralds)
            d_totals[herald] = {};
        std::vector<std::optional<uint32_t>> columns(model.written.size());
        for (uint32_t column = 0; column < model.varying.size(); ++column)
            columns[model.varying[column]] = column;
        for (size_t error = 0; error < model.written.size(); ++error)
            if (model.written.probabilities[error] > 0)
                rewrite(error, columns[error]);
    }

    /// Builds the new model, and returns it with the sums that give each heralded component's
    /// prior.
    heralded_model finish(const model& source) && {
        std::vector<uint32_t> heralds;
        probability_sums shares;
        probability_sums totals;
        for (const auto& [key, component] : d_components) {
            d_errors[component.error].probability = nominal_probability(component.share.nominal);
            d_varying.push_back(component.error);
            heralds.push_back(key.first);
            component.share.append_to(shares);
            d_totals.at(key.first).append_to(totals);
        }
        error_model_builder builder(d_model.num_detectors, d_model.num_observables);
        for (new_error& error : d_errors)
            builder.add(error.probability, error.components);
        error_model result = std::move(builder).finish();
        result.varying = std::move(d_varying);
        return {model_data::with_errors(source, std::move(result)), std::move(heralds),
                std::move(shares), std::move(totals)};
    }

private:
    /// An error of the new model.
    struct new_error {
        double probability;
        std::vector<target_list> components;
    };
    /// One component of a herald's errors. `share` sums the probabilities of those that have it.
    struct heralded_component {
        /// The index of the varying error that stands for the component in the new model.
        uint32_t error;
        error_sum share;
    };

    /// Adds a written error to the new model, or to its herald's sums if it flips one. `column` is
    /// the error's position among the varying ones, if it is one.
    void rewrite(size_t error, std::optional<uint32_t> column) {
        const double probability = d_model.written.probabilities[error];
        const auto targets = d_model.written.targets[error];
        const auto is_herald = [&](uint32_t target) { return d_totals.contains(target); };
        const auto first_herald = std::ranges::find_if(targets, is_herald);
        if (column)
            d_varying[*column] = d_errors.size();
        if (first_herald == targets.end()) {
            d_errors.push_back({probability, written_components(targets)});
            return;
        }
        // The error's own prior now counts only in the sums, but keeps its column.
        if (column)
            d_errors.push_back({probability, {{}}});
        for (const target_list& component : written_components(targets)) {
            if (component.empty())
                continue;
            if (!is_herald(component.front())) {
                share_of(*first_herald, component).add(probability, column);
                continue;
            }
            error_sum& total = d_totals[component.front()];
            if (total.nominal == 0)
                d_errors.push_back({0.5, {component}});
            total.add(probability, column);
        }
    }

    error_sum& share_of(uint32_t herald, const target_list& component) {
        const auto [found, is_new] = d_components.try_emplace(
            {herald, component}, heralded_component{static_cast<uint32_t>(d_errors.size())});
        if (is_new)
            d_errors.insert(d_errors.end(), 2, {unheralded_probability, {component}});
        return found->second.share;
    }

    const error_model& d_model;
    std::vector<new_error> d_errors;
    std::vector<uint32_t> d_varying;
    /// The sum of each herald's errors.
    std::map<uint32_t, error_sum> d_totals;
    /// The keys are a herald and a component of its errors.
    std::map<std::pair<uint32_t, target_list>, heralded_component> d_components;
};

} // namespace

std::optional<heralded_model> with_heralds_as_priors(const model& source) {
    const error_model& model = model_data::of(source).get_error_model();
    const std::vector<uint32_t> heralds = heralds_of(model);
    if (heralds.empty())
        return std::nullopt;
    return herald_rewriter(model, heralds).finish(source);
}

} // namespace gr::qec
