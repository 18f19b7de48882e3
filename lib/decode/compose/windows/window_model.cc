#include "decode/compose/windows/window_model.h"

#include "decode/common/syndrome_map.h"

#include <algorithm>
#include <map>

namespace gr::qec::decode::windows {
namespace {

class window_cutter {
public:
    window_cutter(const window& shape, const std::vector<round_bit>& detectors,
                  uint32_t num_observables, std::vector<round_bit>& seams)
        : d_shape(shape), d_detectors(detectors), d_num_observables(num_observables),
          d_seams(seams) {}

    /// The window's targets for a part of a fault that starts in `round`. Empty if it may not
    /// choose that part.
    std::vector<uint32_t> targets_of(const std::vector<round_bit>& part, uint64_t round) {
        const auto observables =
            std::ranges::lower_bound(part, round_bit{round_bit::observable, 0});
        if (observables == part.begin())
            return {};
        const uint64_t first = round + part.front().round;
        const uint64_t last = round + (observables - 1)->round;
        if ((first < d_shape.first && !d_shape.is_open_before) ||
            (last >= d_shape.end && !d_shape.is_open_after))
            return {};
        const bool is_committed =
            d_shape.is_last || (last >= d_shape.core_first &&
                                (d_shape.commits_by_last_round ? last : first) < d_shape.core_end);
        std::vector<uint32_t> seen;
        std::vector<uint32_t> outputs;
        for (const round_bit& at : part) {
            if (at.round == round_bit::observable) {
                outputs.push_back(at.bit);
            } else if (const uint64_t hit = round + at.round; hit >= d_shape.first) {
                const round_bit inside{static_cast<uint32_t>(hit - d_shape.first), at.bit};
                if (hit < d_shape.end)
                    seen.push_back(std::ranges::lower_bound(d_detectors, inside) -
                                   d_detectors.begin());
                if (is_committed && !d_shape.is_last &&
                    (hit < d_shape.core_first || hit >= d_shape.core_end))
                    outputs.push_back(d_num_observables + seam_at(inside));
            }
        }
        for (size_t at = 0; is_committed && !seen.empty() && at < outputs.size(); ++at)
            seen.push_back(d_detectors.size() + outputs[at]);
        return seen;
    }

private:
    uint32_t seam_at(const round_bit& at) {
        const auto [known, is_new] = d_seam_numbers.try_emplace(at, d_seams.size());
        if (is_new)
            d_seams.push_back(at);
        return known->second;
    }

    const window& d_shape;
    const std::vector<round_bit>& d_detectors;
    const uint32_t d_num_observables;
    std::vector<round_bit>& d_seams;
    std::map<round_bit, uint32_t> d_seam_numbers;
};

struct chosen_fault {
    double probability;
    std::vector<std::vector<uint32_t>> parts;
};

error_model tables_of(std::vector<chosen_fault> faults, uint32_t num_detectors,
                      uint32_t num_observables, bool merges) {
    if (merges) {
        error_model_builder builder(num_detectors, num_observables);
        for (chosen_fault& each : faults)
            builder.add(each.probability, each.parts);
        return std::move(builder).finish();
    }
    util::csr_matrix columns;
    std::vector<double> probabilities;
    for (const chosen_fault& each : faults) {
        columns.push_back(each.parts.front());
        probabilities.push_back(each.probability);
    }
    return model_of_columns(num_detectors, num_observables, columns, probabilities);
}

} // namespace

window_model::window_model(const round_model& rounds, const window& shape, uint64_t length,
                           bool merges) {
    const auto kind_at = [&](uint64_t round) -> const round_kind& {
        return rounds.kinds[rounds.kind_of(round, length)];
    };
    for (uint64_t round = shape.first; round < shape.end; ++round)
        for (const uint32_t bit : kind_at(round).kept_detectors)
            sources.push_back({static_cast<uint32_t>(round - shape.first), bit});

    window_cutter cutter(shape, sources, rounds.num_observables, seams);
    std::vector<chosen_fault> faults;
    for (uint64_t round = shape.first - std::min<uint64_t>(shape.first, rounds.max_error_span);
         round < shape.end; ++round) {
        for (const round_error& each : kind_at(round).errors) {
            chosen_fault made{each.probability, {}};
            for (const std::vector<round_bit>& part : each.components)
                if (std::vector<uint32_t> targets = cutter.targets_of(part, round);
                    !targets.empty())
                    made.parts.push_back(std::move(targets));
            if (!made.parts.empty())
                faults.push_back(std::move(made));
        }
    }
    tables =
        tables_of(std::move(faults), sources.size(), rounds.num_observables + seams.size(), merges);

    for (round_bit& source : sources)
        if (std::ranges::binary_search(kind_at(shape.first + source.round).deterministic_flips,
                                       round_bit{0, source.bit}))
            source.bit |= syndrome_map::inverted;
    for (const round_bit& certain : kind_at(shape.end - 1).deterministic_flips)
        if (shape.is_last && certain.round == round_bit::observable)
            tables.deterministic_flips.push_back(sources.size() + certain.bit);
}

} // namespace gr::qec::decode::windows
