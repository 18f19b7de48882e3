// Cuts one shot's errors into rounds, and finds the rounds that are identical. Each error belongs
// to the round of its first detector, and its detectors are renumbered relative to that round.
// Rounds that then compare equal are stored once, as one round_kind.

#include "model/rounds/round_kinds.h"

#include "model/dem/matching_soundness.h"
#include "model/limits.h"
#include "util/bits.h"
#include "util/resource_limits.h"

#include <algorithm>
#include <cmath>

namespace gr::qec {
namespace {

/// Returns whether two rounds are identical. Probabilities need only agree to a relative 1e-7,
/// because Stim sums them in another order where it folds a loop.
bool are_identical(const round_kind& one, const round_kind& other) {
    const auto is_same = [](const round_error& first, const round_error& second) {
        return std::abs(first.probability - second.probability) <= 1e-7 * first.probability &&
               first.components == second.components;
    };
    return std::ranges::equal(one.errors, other.errors, is_same) &&
           one.kept_detectors == other.kept_detectors && one.heralds == other.heralds &&
           one.deterministic_flips == other.deterministic_flips && one.inputs == other.inputs;
}

/// Sorts a round's errors into a canonical order, and merges those with the same components. Where
/// Stim folds a loop, it may write one decomposed error as two.
void sort_and_merge(std::vector<round_error>& errors) {
    for (round_error& error : errors)
        std::ranges::sort(error.components);
    std::ranges::stable_sort(errors, {}, &round_error::components);
    std::vector<round_error> merged;
    for (round_error& error : errors) {
        if (!merged.empty() && merged.back().components == error.components)
            merged.back().probability =
                xor_probability(merged.back().probability, error.probability);
        else
            merged.push_back(std::move(error));
    }
    errors = std::move(merged);
}

/// Distributes a model's detectors, errors and measurements over its rounds.
class round_cutter {
public:
    /// Starts with each round's detectors and deterministic flips. `source` must outlive this.
    round_cutter(const round_source& source, const std::vector<size_t>& sizes)
        : rounds(sizes.size()), d_model(source.tables) {
        const std::vector<uint32_t>& kept = source.kept_detectors;
        for (uint32_t round = 0, detector = 0; round < sizes.size(); ++round) {
            for (uint32_t bit = 0; bit < sizes[round]; ++bit, ++detector) {
                if (kept.empty() || std::ranges::binary_search(kept, detector)) {
                    d_round_bits.push_back({round, bit});
                    rounds[round].kept_detectors.push_back(bit);
                }
            }
        }
        for (uint32_t observable = 0; observable < d_model.num_observables; ++observable)
            d_round_bits.push_back({round_bit::observable, observable});
        for (const uint32_t target : d_model.deterministic_flips) {
            const round_bit address = d_round_bits[target];
            round_at(address.round)
                .deterministic_flips.push_back(
                    {address.round == round_bit::observable ? address.round : 0, address.bit});
        }
    }

    /// Adds each of these errors as one with a single component.
    void add_independent_errors(const error_mechanisms& errors) {
        for (size_t error = 0; error < errors.size(); ++error)
            add({errors.effects[error]}, errors.probabilities[error]);
    }

    /// Adds each decomposed error with all its components, and then each component as an error of
    /// its own. A component's probability in the model includes those of the decomposed errors that
    /// contain it, so these are taken out first.
    void add_correlated_components() {
        error_mechanisms remainders = d_model.components;
        d_model.for_each_decomposed([&](std::span<const uint32_t> indices, double p) {
            std::vector<std::span<const uint32_t>> components;
            for (const uint32_t component : indices) {
                components.push_back(remainders.effects[component]);
                const double rest =
                    p < 0.5 ? (remainders.probabilities[component] - p) / (1 - 2 * p) : 0;
                remainders.probabilities[component] = rest > 1e-6 * p ? std::min(rest, 0.5) : 0;
            }
            add(components, p);
        });
        add_independent_errors(remainders);
        for (const uint32_t herald : heralds_of(d_model))
            rounds[d_round_bits[herald].round].heralds.push_back(d_round_bits[herald].bit);
    }

    /// Records which measurements each round's detectors read. A round's measurements end with the
    /// last one that its detectors need, and the final round takes all that remain.
    void add_inputs(const detector_matrix& matrix, const std::vector<size_t>& sizes) {
        const parity_matrix& parities = matrix.outputs.front();
        const auto num_measured = static_cast<uint32_t>(matrix.num_measurements);
        std::vector<uint32_t> ends;
        for (uint32_t round = 0, first = 0, end = 0; round < sizes.size();
             first += sizes[round++]) {
            round_inputs& inputs = rounds[round].inputs;
            const uint32_t previous_end = end;
            end = round + 1 == sizes.size() ? num_measured : end;
            for (uint32_t bit = 0; bit < sizes[round]; ++bit) {
                std::vector<uint32_t>& row = inputs.lookbacks.emplace_back();
                // The columns beyond the measurements are sweep bits, which are 0.
                std::ranges::copy_if(parities.rows[first + bit], std::back_inserter(row),
                                     [&](uint32_t column) { return column < num_measured; });
                end = row.empty() ? end : std::max(end, std::ranges::max(row) + 1);
                if (std::ranges::binary_search(parities.inverted_rows, first + bit))
                    inputs.inverted_detectors.push_back(bit);
            }
            for (std::vector<uint32_t>& row : inputs.lookbacks)
                for (uint32_t& measurement : row)
                    measurement = end - measurement;
            inputs.num_measurements = end - previous_end;
            ends.push_back(end);
        }
        if (matrix.outputs.size() > 1)
            add_readouts(matrix.outputs[1].rows, ends);
    }

    /// The result, which has an entry for each round of the shot.
    std::vector<round_kind> rounds;
    /// The largest distance in rounds from an error's first detector to its last.
    uint32_t max_error_span = 0;

private:
    /// Gives each measurement that an observable reads to the round that it belongs to. `ends` has
    /// the number of measurements up to the end of each round.
    void add_readouts(const util::csr_matrix& observables, const std::vector<uint32_t>& ends) {
        for (uint32_t observable = 0; observable < observables.size(); ++observable)
            for (const uint32_t measurement : observables[observable])
                if (const auto end = std::ranges::upper_bound(ends, measurement); end != ends.end())
                    rounds[end - ends.begin()].inputs.readouts.emplace_back(observable,
                                                                            *end - measurement);
        for (round_kind& round : rounds)
            std::ranges::sort(round.inputs.readouts);
    }

    /// Returns that round, or the last round for the marker of an observable.
    round_kind& round_at(uint32_t round) {
        return rounds[std::min<size_t>(round, rounds.size() - 1)];
    }

    /// Adds an error to the round of its first detector, or to the last round if it has none. Each
    /// component is a sorted list of the model's targets. An error that never happens or flips
    /// nothing is dropped.
    void add(const std::vector<std::span<const uint32_t>>& components, double probability) {
        uint32_t first = round_bit::observable;
        for (const std::span<const uint32_t> component : components)
            first =
                component.empty() ? first : std::min(first, d_round_bits[component.front()].round);
        if (probability == 0 || components.front().empty())
            return;
        round_error& added = round_at(first).errors.emplace_back(round_error{{}, probability});
        for (const std::span<const uint32_t> component : components) {
            std::vector<round_bit>& round_bits = added.components.emplace_back();
            for (const uint32_t target : component)
                if (round_bit& address = round_bits.emplace_back(d_round_bits[target]);
                    address.round != round_bit::observable)
                    max_error_span = std::max(max_error_span, address.round -= first);
        }
    }

    const error_model& d_model;
    /// The round and bit of each of the model's targets: its detectors, and then its observables.
    std::vector<round_bit> d_round_bits;
};

} // namespace

round_model find_round_kinds(const round_source& source, const std::vector<size_t>& sizes,
                             bool sorts_errors) {
    constexpr size_t bytes_per_error = 130;
    const size_t num_errors = source.view == round_source::error_view::components
                                  ? source.tables.components.size()
                                  : source.tables.errors.size();
    util::check_memory(
        static_cast<double>(sizeof(round_kind) * sizes.size() + bytes_per_error * num_errors),
        "cutting the model into rounds");
    round_cutter cutter(source, sizes);
    if (source.view == round_source::error_view::correlated_components)
        cutter.add_correlated_components();
    else
        cutter.add_independent_errors(source.view == round_source::error_view::components
                                          ? source.tables.components
                                          : source.tables.errors);
    if (source.measurements)
        cutter.add_inputs(*source.measurements, sizes);

    round_model result{.num_rounds = sizes.size(),
                       .row_bytes =
                           static_cast<uint32_t>(util::item_bytes(std::ranges::max(sizes))),
                       .num_observables = source.tables.num_observables,
                       .max_error_span = cutter.max_error_span};
    for (round_kind& round : cutter.rounds) {
        if (sorts_errors)
            sort_and_merge(round.errors);
        const auto known = std::ranges::find_if(
            result.kinds, [&](const round_kind& kind) { return are_identical(kind, round); });
        result.head.push_back(known - result.kinds.begin());
        if (known == result.kinds.end())
            result.kinds.push_back(std::move(round));
        limits::round_kinds.check(result.kinds.size(), "the model");
    }
    return result;
}

} // namespace gr::qec
