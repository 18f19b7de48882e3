// This file cuts one window's error model out of a shot's rounds. An error keeps only the detectors
// that the window sees. If the window commits the error, it also keeps its observables, and gains
// an extra observable for each artificial defect, which is a detector that it flips outside the
// commit region.

#include "decode/compose/windows/window_model.h"

#include "decode/common/syndrome_map.h"

#include <algorithm>
#include <map>

namespace gr::qec::decode::windows {
namespace {

/// Translates the components of a shot's errors into one window's targets. The targets number the
/// window's detectors first, then the true observables, and then the artificial defects.
class window_cutter {
public:
    /// `detectors` lists the window's detectors, sorted. Each artificial defect is appended to
    /// `artificial_defects` when it is first met.
    window_cutter(const window& shape, const std::vector<round_bit>& detectors,
                  uint32_t num_observables, std::vector<round_bit>& artificial_defects)
        : d_shape(shape), d_detectors(detectors), d_num_observables(num_observables),
          d_artificial_defects(artificial_defects) {}

    /// Returns the targets of one component of an error that starts in `round`. The result is empty
    /// if the window does not see the component, or may not choose it.
    ///
    /// If the error has a herald, the component also counts as reaching `herald_round`. So the
    /// window that commits it is one that sees its herald.
    std::vector<uint32_t> targets_of(const std::vector<round_bit>& component, uint64_t round,
                                     std::optional<uint64_t> herald_round) {
        const auto observables =
            std::ranges::lower_bound(component, round_bit{round_bit::observable, 0});
        if (observables == component.begin())
            return {};
        const uint64_t first =
            std::min(round + component.front().round, herald_round.value_or(UINT64_MAX));
        const uint64_t last = std::max(round + (observables - 1)->round, herald_round.value_or(0));
        if ((first < d_shape.first && !d_shape.is_open_before) ||
            (last >= d_shape.end && !d_shape.is_open_after))
            return {};
        const bool is_committed =
            d_shape.is_last ||
            (last >= d_shape.commit_first &&
             (d_shape.commits_by_last_round ? last : first) < d_shape.commit_end);
        std::vector<uint32_t> targets;
        // These are the window's observables that the component flips if it is committed.
        std::vector<uint32_t> outputs;
        for (const round_bit& target : component) {
            if (target.round == round_bit::observable) {
                outputs.push_back(target.bit);
            } else if (const uint64_t hit = round + target.round; hit >= d_shape.first) {
                const round_bit inside{static_cast<uint32_t>(hit - d_shape.first), target.bit};
                if (hit < d_shape.end)
                    targets.push_back(std::ranges::lower_bound(d_detectors, inside) -
                                      d_detectors.begin());
                if (is_committed && !d_shape.is_last &&
                    (hit < d_shape.commit_first || hit >= d_shape.commit_end))
                    outputs.push_back(d_num_observables + artificial_defect_index(inside));
            }
        }
        for (size_t at = 0; is_committed && !targets.empty() && at < outputs.size(); ++at)
            targets.push_back(d_detectors.size() + outputs[at]);
        return targets;
    }

private:
    /// Returns the defect's index in the list of artificial defects, to which it is added if it is
    /// new.
    uint32_t artificial_defect_index(const round_bit& defect) {
        const auto [known, is_new] =
            d_defect_indices.try_emplace(defect, d_artificial_defects.size());
        if (is_new)
            d_artificial_defects.push_back(defect);
        return known->second;
    }

    const window& d_shape;
    const std::vector<round_bit>& d_detectors;
    const uint32_t d_num_observables;
    std::vector<round_bit>& d_artificial_defects;
    std::map<round_bit, uint32_t> d_defect_indices;
};

/// An error that the window may choose, with the window's targets for each of its components.
struct window_error {
    double probability;
    std::vector<std::vector<uint32_t>> components;
};

/// Builds an error model. With `merges_errors`, errors that have the same effect become one.
/// Otherwise each stays a column of its own, and only its first component is used.
error_model tables_of(std::vector<window_error> errors, uint32_t num_detectors,
                      uint32_t num_observables, bool merges_errors) {
    if (merges_errors) {
        error_model_builder builder(num_detectors, num_observables);
        for (window_error& error : errors)
            builder.add(error.probability, error.components);
        return std::move(builder).finish();
    }
    util::csr_matrix columns;
    std::vector<double> probabilities;
    for (const window_error& error : errors) {
        columns.push_back(error.components.front());
        probabilities.push_back(error.probability);
    }
    return model_of_columns(num_detectors, num_observables, columns, probabilities);
}

} // namespace

window_model::window_model(const round_model& rounds, const window& shape, uint64_t length,
                           bool merges_errors) {
    const auto kind_at = [&](uint64_t round) -> const round_kind& {
        return rounds.kinds[rounds.kind_of(round, length)];
    };
    const auto is_herald = [&](uint64_t round, uint32_t bit) {
        return std::ranges::binary_search(kind_at(round).heralds, bit);
    };
    std::vector<uint32_t> heralds;
    for (uint64_t round = shape.first; round < shape.end; ++round) {
        for (const uint32_t bit : kind_at(round).kept_detectors) {
            if (is_herald(round, bit))
                heralds.push_back(sources.size());
            sources.push_back({static_cast<uint32_t>(round - shape.first), bit});
        }
    }
    // Returns the round of the herald of an error that starts in `round`, if it has one.
    const auto herald_round_of = [&](const round_error& error,
                                     uint64_t round) -> std::optional<uint64_t> {
        for (const std::vector<round_bit>& component : error.components)
            if (const auto [offset, bit] = component.front();
                offset != round_bit::observable && is_herald(round + offset, bit))
                return round + offset;
        return std::nullopt;
    };

    window_cutter cutter(shape, sources, rounds.num_observables, artificial_defects);
    std::vector<window_error> errors;
    for (uint64_t round = shape.first - std::min<uint64_t>(shape.first, rounds.max_error_span);
         round < shape.end; ++round) {
        for (const round_error& error : kind_at(round).errors) {
            window_error cut{error.probability, {}};
            const std::optional<uint64_t> herald_round = herald_round_of(error, round);
            for (const std::vector<round_bit>& component : error.components)
                if (std::vector<uint32_t> targets =
                        cutter.targets_of(component, round, herald_round);
                    !targets.empty())
                    cut.components.push_back(std::move(targets));
            if (!cut.components.empty())
                errors.push_back(std::move(cut));
        }
    }
    tables = tables_of(std::move(errors), sources.size(),
                       rounds.num_observables + artificial_defects.size(), merges_errors);
    tables.known_heralds = std::move(heralds);

    // Deterministic flips of detectors are undone as the syndrome is gathered. Those of observables
    // are applied once in each shot, by its last window.
    for (round_bit& source : sources)
        if (std::ranges::binary_search(kind_at(shape.first + source.round).deterministic_flips,
                                       round_bit{0, source.bit}))
            source.bit |= syndrome_map::inverted;
    for (const round_bit& flip : kind_at(shape.end - 1).deterministic_flips)
        if (shape.is_last && flip.round == round_bit::observable)
            tables.deterministic_flips.push_back(sources.size() + flip.bit);
}

} // namespace gr::qec::decode::windows
