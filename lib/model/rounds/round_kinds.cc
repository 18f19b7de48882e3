#include "model/rounds/round_kinds.h"

#include "model/limits.h"
#include "util/bits.h"

#include <algorithm>
#include <cmath>

namespace gr::qec {
namespace {

/// Stim sums a probability in another order where it folds a loop.
bool are_alike(const round_kind& one, const round_kind& other) {
    const auto is_same = [](const fault& first, const fault& second) {
        return std::abs(first.probability - second.probability) <= 1e-7 * first.probability &&
               first.parts == second.parts;
    };
    return std::ranges::equal(one.faults, other.faults, is_same) && one.kept == other.kept &&
           one.certain == other.certain && one.inputs == other.inputs;
}

/// Stim may also write one decomposed error as two there.
void sort_and_merge(std::vector<fault>& faults) {
    for (fault& each : faults)
        std::ranges::sort(each.parts);
    std::ranges::stable_sort(faults, {}, &fault::parts);
    std::vector<fault> merged;
    for (fault& each : faults) {
        if (!merged.empty() && merged.back().parts == each.parts)
            merged.back().probability =
                xor_probability(merged.back().probability, each.probability);
        else
            merged.push_back(std::move(each));
    }
    faults = std::move(merged);
}

class round_cutter {
public:
    round_cutter(const round_source& source, const std::vector<size_t>& sizes)
        : rounds(sizes.size()), d_tables(source.tables) {
        const std::vector<uint32_t>& kept = source.kept_detectors;
        for (uint32_t round = 0, detector = 0; round < sizes.size(); ++round) {
            for (uint32_t bit = 0; bit < sizes[round]; ++bit, ++detector) {
                if (kept.empty() || std::ranges::binary_search(kept, detector)) {
                    d_places.push_back({round, bit});
                    rounds[round].kept.push_back(bit);
                }
            }
        }
        for (uint32_t observable = 0; observable < d_tables.num_observables; ++observable)
            d_places.push_back({place::observable, observable});
        for (const uint32_t target : d_tables.deterministic_flips) {
            const place at = d_places[target];
            round_at(at.round).certain.push_back(
                {at.round == place::observable ? at.round : 0, at.bit});
        }
    }

    void add_each(const mechanisms& errors) {
        for (size_t error = 0; error < errors.size(); ++error)
            add({errors.effects[error]}, errors.probabilities[error]);
    }

    /// A part's probability includes those of the errors that it is a part of, which are taken out.
    void add_correlated_parts() {
        mechanisms alone = d_tables.parts;
        for (size_t error = 0; error < d_tables.decomposed_errors.size(); ++error) {
            const double p = d_tables.decomposed_probabilities[error];
            std::vector<std::span<const uint32_t>> parts;
            for (const uint32_t part : d_tables.decomposed_errors[error]) {
                parts.push_back(alone.effects[part]);
                const double rest = p < 0.5 ? (alone.probabilities[part] - p) / (1 - 2 * p) : 0;
                alone.probabilities[part] = rest > 1e-6 * p ? std::min(rest, 0.5) : 0;
            }
            add(parts, p);
        }
        add_each(alone);
    }

    void add_inputs(const detector_matrix& matrix, const std::vector<size_t>& sizes) {
        const parity_matrix& parities = matrix.outputs.front();
        const auto num_measured = static_cast<uint32_t>(matrix.num_measurements);
        for (uint32_t round = 0, first = 0, end = 0; round < sizes.size();
             first += sizes[round++]) {
            round_inputs& inputs = rounds[round].inputs;
            const uint32_t before = end;
            end = round + 1 == sizes.size() ? num_measured : end;
            for (uint32_t bit = 0; bit < sizes[round]; ++bit) {
                std::vector<uint32_t>& row = inputs.lookbacks.emplace_back();
                // The columns beyond the measurements are sweep bits, which are 0.
                std::ranges::copy_if(parities.rows[first + bit], std::back_inserter(row),
                                     [&](uint32_t column) { return column < num_measured; });
                end = row.empty() ? end : std::max(end, std::ranges::max(row) + 1);
                if (std::ranges::binary_search(parities.ones, first + bit))
                    inputs.ones.push_back(bit);
            }
            for (std::vector<uint32_t>& row : inputs.lookbacks)
                for (uint32_t& measurement : row)
                    measurement = end - measurement;
            inputs.num_measurements = end - before;
        }
    }

    std::vector<round_kind> rounds;
    uint32_t reach = 0;

private:
    round_kind& round_at(uint32_t round) {
        return rounds[std::min<size_t>(round, rounds.size() - 1)];
    }

    void add(const std::vector<std::span<const uint32_t>>& parts, double probability) {
        uint32_t first = place::observable;
        for (const std::span<const uint32_t> part : parts)
            first = part.empty() ? first : std::min(first, d_places[part.front()].round);
        if (probability == 0 || parts.front().empty())
            return;
        fault& made = round_at(first).faults.emplace_back(fault{{}, probability});
        for (const std::span<const uint32_t> part : parts) {
            std::vector<place>& places = made.parts.emplace_back();
            for (const uint32_t target : part)
                if (place& at = places.emplace_back(d_places[target]);
                    at.round != place::observable)
                    reach = std::max(reach, at.round -= first);
        }
    }

    const error_model& d_tables;
    /// For each target.
    std::vector<place> d_places;
};

} // namespace

round_model find_round_kinds(const round_source& source, const std::vector<size_t>& sizes,
                             bool sorts_faults) {
    round_cutter cutter(source, sizes);
    if (source.takes == round_source::view::correlated_parts)
        cutter.add_correlated_parts();
    else
        cutter.add_each(source.takes == round_source::view::parts ? source.tables.parts
                                                                  : source.tables.errors);
    if (source.measurements)
        cutter.add_inputs(*source.measurements, sizes);

    round_model made{.num_rounds = sizes.size(),
                     .row_bytes = static_cast<uint32_t>(util::item_bytes(std::ranges::max(sizes))),
                     .num_observables = source.tables.num_observables,
                     .reach = cutter.reach};
    for (round_kind& round : cutter.rounds) {
        if (sorts_faults)
            sort_and_merge(round.faults);
        const auto known = std::ranges::find_if(
            made.kinds, [&](const round_kind& each) { return are_alike(each, round); });
        made.head.push_back(known - made.kinds.begin());
        if (known == made.kinds.end())
            made.kinds.push_back(std::move(round));
        limits::round_kinds.check(made.kinds.size(), "the model");
    }
    return made;
}

} // namespace gr::qec
