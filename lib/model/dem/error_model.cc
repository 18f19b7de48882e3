// Builds the library's form of a detector error model. Repeated targets cancel, errors with the
// same effect are merged, and an error with p > 0.5 becomes a flip in every shot plus an error with
// the probability 1 - p.
//
// A target is a detector or an observable, and an error's effect is the sorted list of the targets
// that it flips. A decomposed error has several components, which Stim's format separates with `^`.

#include "model/dem/error_model.h"

#include "model/io/file.h"

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gr::qec {
namespace {

/// Sorts the entries and removes equal ones two at a time, which leaves their sum modulo 2.
void cancel_pairs(std::vector<uint32_t>& entries) {
    std::ranges::sort(entries);
    size_t num_kept = 0;
    for (const uint32_t entry : entries) {
        if (num_kept > 0 && entries[num_kept - 1] == entry)
            --num_kept;
        else
            entries[num_kept++] = entry;
    }
    entries.resize(num_kept);
}

} // namespace

std::span<const uint32_t> error_model::detectors_of(std::span<const uint32_t> effect) const {
    return {effect.begin(), std::ranges::lower_bound(effect, num_detectors)};
}

bool error_model::is_decomposed() const {
    bool has_any = false;
    for_each_decomposed([&](std::span<const uint32_t>, double) { has_any = true; });
    return has_any;
}

std::vector<uint32_t> error_model::observables_of(std::span<const uint32_t> effect) const {
    std::vector<uint32_t> observables;
    for (const uint32_t target : effect.subspan(detectors_of(effect).size()))
        observables.push_back(target - num_detectors);
    return observables;
}

std::string error_model::targets_text(std::span<const uint32_t> effect) const {
    std::string text;
    for (const uint32_t detector : detectors_of(effect))
        text += fmt::format(" D{}", detector);
    for (const uint32_t observable : observables_of(effect))
        text += fmt::format(" L{}", observable);
    return text;
}

double weight_of(double p) {
    const double odds = (1 - p) / p;
    return std::isfinite(odds) ? std::log(odds) : -std::log(p);
}

size_t error_model_builder::merger::by_effect::operator()(uint32_t index) const {
    const auto effect = (*effects)[index];
    return boost::hash_range(effect.begin(), effect.end());
}

bool error_model_builder::merger::by_effect::operator()(uint32_t first, uint32_t second) const {
    return std::ranges::equal((*effects)[first], (*effects)[second]);
}

error_model_builder::merger::merger(error_mechanisms& into)
    : d_into(into), d_known(0, by_effect{&into.effects}, by_effect{&into.effects}) {}

uint32_t error_model_builder::merger::add(std::span<const uint32_t> effect, double probability) {
    // The set compares errors by index, so the effect is appended first, and removed if it is
    // known.
    d_into.effects.push_back(effect);
    const auto [known, is_new] = d_known.insert(static_cast<uint32_t>(d_into.size()));
    if (is_new) {
        d_into.probabilities.push_back(probability);
    } else {
        d_into.effects.starts.pop_back();
        d_into.effects.entries.resize(d_into.effects.starts.back());
        double& merged = d_into.probabilities[*known];
        merged = std::min(0.5, xor_probability(merged, probability));
    }
    return *known;
}

error_model_builder::error_model_builder(uint32_t num_detectors, uint32_t num_observables)
    : d_model{.num_detectors = num_detectors, .num_observables = num_observables} {}

void error_model_builder::add(double probability,
                              std::span<std::vector<uint32_t>> error_components) {
    d_targets.clear();
    for (std::vector<uint32_t>& component : error_components) {
        cancel_pairs(component);
        if (&component != error_components.data())
            d_targets.push_back(written_errors::separator);
        d_targets.insert(d_targets.end(), component.begin(), component.end());
    }
    written_errors& written = d_model.written;
    written.probabilities.push_back(probability);
    written.targets.push_back(d_targets);

    std::erase(d_targets, written_errors::separator);
    cancel_pairs(d_targets);
    if (probability > 0.5)
        d_model.deterministic_flips.insert(d_model.deterministic_flips.end(), d_targets.begin(),
                                           d_targets.end());
    const double folded = std::min(probability, 1 - probability);
    const bool varies = folded > 0 && !d_targets.empty();
    written.merged.push_back(varies ? d_errors.add(d_targets, folded) : written_errors::no_error);
    written.components.push_back(varies ? add_components(probability, error_components)
                                        : std::vector<uint32_t>());
}

std::vector<uint32_t>
error_model_builder::add_components(double probability,
                                    std::span<std::vector<uint32_t>> error_components) {
    for (const std::vector<uint32_t>& component : error_components)
        if (const size_t count = d_model.detectors_of(component).size();
            count > 2 && d_model.why_not_matchable.empty())
            d_model.why_not_matchable =
                fmt::format("'error({}){}' flips {} detectors at once", probability,
                            excerpt(d_model.targets_text(component)), count);
    std::vector<uint32_t> indices;
    for (auto component = error_components.begin();
         component != error_components.end() && d_model.why_not_matchable.empty(); ++component) {
        if (const auto duplicate = std::find(component + 1, error_components.end(), *component);
            duplicate != error_components.end())
            duplicate->clear();
        else if (!d_model.detectors_of(*component).empty())
            indices.push_back(d_components.add(*component, std::min(probability, 1 - probability)));
    }
    return indices;
}

error_model error_model_builder::finish() && {
    cancel_pairs(d_model.deterministic_flips);
    if (!d_model.why_not_matchable.empty()) {
        d_model.components = {};
        d_model.written.components = {};
    }
    return std::move(d_model);
}

/// Returns the model of a check matrix, which has one error for each row of `effects`, in that
/// order and unmerged.
error_model model_of_columns(uint32_t num_detectors, uint32_t num_observables,
                             const util::csr_matrix& effects,
                             const std::vector<double>& probabilities) {
    if (probabilities.size() != effects.size())
        throw std::invalid_argument(fmt::format("there are {} probabilities for {} errors",
                                                probabilities.size(), effects.size()));
    error_model model{.num_detectors = num_detectors,
                      .num_observables = num_observables,
                      .is_matrix = true,
                      .written = {probabilities}};
    std::vector<uint32_t> effect;
    for (size_t column = 0; column < effects.size(); ++column) {
        const double probability = probabilities[column];
        if (!(probability >= 0 && probability <= 1))
            throw std::invalid_argument(fmt::format(
                "error {} has the probability {}, not one from 0 to 1", column, probability));
        effect.assign(effects[column].begin(), effects[column].end());
        cancel_pairs(effect);
        model.written.targets.push_back(effect);
        model.has_changed_columns |= !effect.empty() && (probability == 0 || probability > 0.5);
        if (probability > 0.5)
            model.deterministic_flips.insert(model.deterministic_flips.end(), effect.begin(),
                                             effect.end());
        const double folded = std::min(probability, 1 - probability);
        if (folded == 0)
            effect.clear();
        model.written.merged.push_back(effect.empty() ? written_errors::no_error : column);
        model.errors.effects.push_back(effect);
        model.errors.probabilities.push_back(folded == 0 ? 0.5 : folded);

        const size_t num_flipped = model.detectors_of(effect).size();
        if (num_flipped > 2 && model.why_not_matchable.empty())
            model.why_not_matchable =
                fmt::format("column {} flips {} detectors at once", column, num_flipped);
        const auto component = static_cast<uint32_t>(model.components.size());
        model.written.components.push_back({&component, num_flipped > 0 ? 1U : 0U});
        if (num_flipped > 0) {
            model.components.effects.push_back(effect);
            model.components.probabilities.push_back(folded);
        }
    }
    cancel_pairs(model.deterministic_flips);
    if (!model.why_not_matchable.empty()) {
        model.components = {};
        model.written.components = {};
    }
    return model;
}

error_model with_probabilities(const error_model& model, const std::vector<double>& probabilities) {
    error_model result = model_of_columns(model.num_detectors, model.num_observables,
                                          model.errors.effects, probabilities);
    std::ranges::copy(model.deterministic_flips, std::back_inserter(result.deterministic_flips));
    cancel_pairs(result.deterministic_flips);
    return result;
}

error_model restrict_to_detectors(const error_model& model,
                                  const std::vector<uint32_t>& kept_detectors) {
    constexpr uint32_t dropped = UINT32_MAX;
    const auto num_kept = static_cast<uint32_t>(kept_detectors.size());
    std::vector<uint32_t> renumbered(model.num_detectors + model.num_observables, dropped);
    for (uint32_t index = 0; index < num_kept; ++index)
        renumbered[kept_detectors[index]] = index;
    for (uint32_t index = 0; index < model.num_observables; ++index)
        renumbered[model.num_detectors + index] = num_kept + index;

    const auto kept_targets_of = [&](std::span<const uint32_t> effect) {
        std::vector<uint32_t> targets;
        for (const uint32_t target : effect)
            if (target != written_errors::separator && renumbered[target] != dropped)
                targets.push_back(renumbered[target]);
        cancel_pairs(targets);
        return targets;
    };
    // Each entry has an error's targets, its probability and its index in the list that it is from.
    // Varying errors must stay apart, so a model that has any is read as it was written.
    std::vector<std::tuple<std::vector<uint32_t>, double, size_t>> errors;
    const bool has_varying = !model.varying.empty();
    const util::csr_matrix& effects = has_varying ? model.written.targets : model.errors.effects;
    const std::vector<double>& probabilities =
        has_varying ? model.written.probabilities : model.errors.probabilities;
    for (size_t error = 0; error < effects.size(); ++error)
        errors.emplace_back(kept_targets_of(effects[error]), probabilities[error], error);
    if (!has_varying && !model.deterministic_flips.empty())
        errors.emplace_back(kept_targets_of(model.deterministic_flips), 1, effects.size());
    std::ranges::sort(errors);
    error_model_builder builder(num_kept, model.num_observables);
    std::vector<uint32_t> positions(errors.size());
    for (uint32_t position = 0; auto& [targets, probability, index] : errors) {
        builder.add(probability, {&targets, 1});
        positions[index] = position++;
    }
    error_model result = std::move(builder).finish();
    for (const uint32_t error : model.varying)
        result.varying.push_back(positions[error]);
    return result;
}

} // namespace gr::qec
