// Works out until which round each observable can change, and which detectors have no bearing on
// any observable. Both are found from the kinds of rounds, so a long shot costs no more than a
// short one. A kind of round is a set of rounds that have the same errors, which are stored once.

#include "model/rounds/round_observables.h"

#include "util/bits.h"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <utility>

namespace gr::qec {
namespace {

/// Returns, for each kind of round, the number of rounds up to the end of its last occurrence.
std::vector<uint64_t> ends_of_kinds(const round_model& rounds) {
    constexpr uint64_t unreachable_length = uint64_t{1} << 62;
    std::vector<uint64_t> ends(rounds.kinds.size());
    for (size_t round = 0; round < rounds.head.size(); ++round)
        ends[rounds.head[round]] = round + 1;
    const uint64_t length = std::min(rounds.num_rounds, unreachable_length);
    for (uint64_t round = length - rounds.tail.size() - rounds.period.size(); round < length;
         ++round)
        ends[rounds.kind_of(round, length)] = round + 1;
    return ends;
}

/// Returns the detectors of a component, which come before its observables.
std::span<const round_bit> detectors_in(const std::vector<round_bit>& component) {
    return {component.begin(),
            std::ranges::lower_bound(component, round_bit{round_bit::observable, 0})};
}

/// The connected components of the matching graph, in which all rounds of one kind count as one.
class kind_components {
public:
    explicit kind_components(const round_model& rounds)
        : d_row_bits(size_t{8} * rounds.row_bytes), d_sets(number_nodes(rounds)) {
        // These two lengths have every sequence of kinds that an error can span.
        const size_t ends = rounds.head.size() + rounds.tail.size();
        join(rounds, ends + rounds.min_periods * rounds.period.size());
        if (!rounds.period.empty())
            join(rounds, ends + (rounds.max_error_span + 2) * rounds.period.size());
    }

    size_t num_nodes() const { return d_first_nodes.back(); }
    /// These return the node that stands for the component of a detector, or of an error.
    size_t of_detector(size_t kind, uint32_t bit) {
        return d_sets.find_set(d_first_nodes[kind] + bit);
    }
    size_t of_error(size_t kind, size_t error) {
        return d_sets.find_set(d_first_nodes[kind] + d_row_bits + error);
    }

private:
    /// Gives each kind a node for each bit of a row and for each error, and returns the total.
    size_t number_nodes(const round_model& rounds) {
        for (const round_kind& kind : rounds.kinds)
            d_first_nodes.push_back(d_first_nodes.back() + d_row_bits + kind.errors.size());
        return num_nodes();
    }

    /// Joins each error of a shot of that length with its detectors.
    void join(const round_model& rounds, uint64_t length) {
        for (uint64_t round = 0; round < length; ++round) {
            const uint32_t kind = rounds.kind_of(round, length);
            const std::vector<round_error>& errors = rounds.kinds[kind].errors;
            for (size_t error = 0; error < errors.size(); ++error)
                for (const round_bit& end : detectors_in(errors[error].components.front()))
                    d_sets.union_set(
                        of_error(kind, error),
                        of_detector(rounds.kind_of(round + end.round, length), end.bit));
        }
    }

    const size_t d_row_bits;
    std::vector<size_t> d_first_nodes{0};
    boost::disjoint_sets_with_storage<> d_sets;
};

} // namespace

/// Returns, for each observable, the number of rounds after which no error can flip it.
std::vector<uint64_t> flip_horizons(const round_model& rounds, bool by_last_round) {
    const std::vector<uint64_t> ends = ends_of_kinds(rounds);
    std::vector<uint64_t> horizons(rounds.num_observables);
    const auto extend = [&](const std::vector<round_bit>& targets, uint64_t horizon) {
        for (const round_bit& target : targets)
            if (target.round == round_bit::observable)
                horizons[target.bit] = std::max(horizons[target.bit], horizon);
    };
    for (size_t kind = 0; kind < rounds.kinds.size(); ++kind) {
        extend(rounds.kinds[kind].deterministic_flips, ends[kind]);
        for (const round_error& error : rounds.kinds[kind].errors)
            for (const std::vector<round_bit>& component : error.components)
                // No decoder chooses an error that no detector sees.
                if (const auto detectors = detectors_in(component); !detectors.empty())
                    extend(component,
                           ends[kind] +
                               (by_last_round ? detectors.back() : detectors.front()).round);
    }
    return horizons;
}

/// Returns, for each observable, the number of rounds after which its raw readout is complete.
std::vector<uint64_t> readout_horizons(const round_model& rounds) {
    const std::vector<uint64_t> ends = ends_of_kinds(rounds);
    std::vector<uint64_t> horizons(rounds.num_observables);
    for (size_t kind = 0; kind < rounds.kinds.size(); ++kind)
        for (const auto& [observable, lookback] : rounds.kinds[kind].inputs.readouts)
            horizons[observable] = std::max(horizons[observable], ends[kind]);
    return horizons;
}

/// Returns rounds that take the same measurements, but whose detector k is the round's share of the
/// raw readout of observable k.
round_model readout_rounds_of(const round_model& rounds) {
    round_model result{.head = rounds.head,
                       .period = rounds.period,
                       .tail = rounds.tail,
                       .num_rounds = rounds.num_rounds,
                       .row_bytes = static_cast<uint32_t>(util::item_bytes(rounds.num_observables)),
                       .num_observables = rounds.num_observables,
                       .min_periods = rounds.min_periods};
    for (const round_kind& kind : rounds.kinds) {
        round_inputs& inputs = result.kinds.emplace_back().inputs;
        inputs.num_measurements = kind.inputs.num_measurements;
        for (const auto& [observable, lookback] : kind.inputs.readouts) {
            inputs.lookbacks.resize(std::max<size_t>(inputs.lookbacks.size(), observable + 1));
            inputs.lookbacks[observable].push_back(lookback);
        }
    }
    return result;
}

void drop_unobserved_detectors(round_model& rounds) {
    kind_components components(rounds);
    std::vector<bool> has_boundary(components.num_nodes());
    std::vector<bool> has_observable(components.num_nodes());
    for (size_t kind = 0; kind < rounds.kinds.size(); ++kind) {
        for (size_t error = 0; error < rounds.kinds[kind].errors.size(); ++error) {
            const std::vector<round_bit>& edge = rounds.kinds[kind].errors[error].components[0];
            if (detectors_in(edge).size() == 1)
                has_boundary[components.of_error(kind, error)] = true;
            if (detectors_in(edge).size() < edge.size())
                has_observable[components.of_error(kind, error)] = true;
        }
    }
    const auto is_kept = [&](size_t set) { return has_observable[set] || !has_boundary[set]; };

    std::vector<std::vector<uint32_t>> kept_detectors(rounds.kinds.size());
    for (size_t kind = 0; kind < rounds.kinds.size(); ++kind) {
        for (const uint32_t bit : rounds.kinds[kind].kept_detectors)
            if (is_kept(components.of_detector(kind, bit)))
                kept_detectors[kind].push_back(bit);
        if (kept_detectors[kind].empty())
            return;
    }
    for (size_t kind = 0; kind < rounds.kinds.size(); ++kind) {
        round_kind& round = rounds.kinds[kind];
        round.kept_detectors = std::move(kept_detectors[kind]);
        std::vector<round_error> errors = std::exchange(round.errors, {});
        for (size_t error = 0; error < errors.size(); ++error)
            if (is_kept(components.of_error(kind, error)))
                round.errors.push_back(std::move(errors[error]));
    }
}

} // namespace gr::qec
