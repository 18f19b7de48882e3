// Picks out the X or the Z detectors of a circuit, without coordinates. A Z detector is one that an
// X error on a data qubit flips, and the other way round. Stim's reverse frame tracker finds them
// in one backward pass over the circuit.
//
// That fails where single-qubit gates turn the data qubits between rounds, as in circuits that are
// compiled to CZ gates. The same pass therefore also groups the detectors in a way that no such
// gate changes: two belong together if the same errors on some data qubit flip both.

#include "model/circuit/basis.h"

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/format.h>
#include <stim/simulators/sparse_rev_frame_tracker.h>

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_set>

namespace gr::qec {
namespace {

/// Returns whether the instruction's gate has any of these stim::GateFlags.
bool has_flag(const stim::CircuitInstruction& instruction, int flags) {
    return (stim::GATE_DATA[instruction.gate_type].flags & flags) != 0;
}

/// Returns whether the instruction is a noise channel that records a herald bit for each target.
bool is_heralded(const stim::CircuitInstruction& instruction) {
    return instruction.gate_type == stim::GateType::HERALDED_ERASE ||
           instruction.gate_type == stim::GateType::HERALDED_PAULI_CHANNEL_1;
}

/// Returns the qubits that are measured exactly once. Heralds and padding do not count.
std::vector<uint32_t> data_qubits(const circuit_data& circuit) {
    std::vector<uint32_t> times_measured(circuit.stats.num_qubits);
    circuit.stim.for_each_operation([&](const stim::CircuitInstruction& instruction) {
        if (!has_flag(instruction, stim::GATE_PRODUCES_RESULTS) ||
            instruction.gate_type == stim::GateType::MPAD || is_heralded(instruction))
            return;
        for (const stim::GateTarget& target : instruction.targets)
            if (target.has_qubit_value())
                ++times_measured[target.qubit_value()];
    });
    std::vector<uint32_t> qubits;
    for (uint32_t qubit = 0; qubit < times_measured.size(); ++qubit)
        if (times_measured[qubit] == 1)
            qubits.push_back(qubit);
    return qubits;
}

/// Removes the targets of every DETECTOR instruction that is not in `needed`, in loops too.
void empty_detectors_except(const std::unordered_set<const stim::CircuitInstruction*>& needed,
                            stim::Circuit& circuit) {
    for (stim::CircuitInstruction& instruction : circuit.operations)
        if (instruction.gate_type == stim::GateType::DETECTOR && !needed.contains(&instruction))
            instruction.targets = {};
    for (stim::Circuit& body : circuit.blocks)
        empty_detectors_except(needed, body);
}

/// For each detector, whether it is of the observables' own basis, and whether it is of the other.
struct two_bases {
    std::vector<bool> own;
    std::vector<bool> other;

    /// Returns whether the marked detectors are all of the own basis and none of the other.
    bool is_own_basis(const std::vector<bool>& marked) const {
        for (size_t detector = 0; detector < marked.size(); ++detector)
            if (marked[detector] ? other[detector] : own[detector])
                return false;
        return true;
    }
};

/// Groups the detectors and the observables that act on some data qubit by the same Pauli operator.
class pauli_groups {
public:
    explicit pauli_groups(const stim::CircuitStats& stats)
        : d_num_detectors(stats.num_detectors), d_num_observables(stats.num_observables),
          d_sets(d_num_detectors + d_num_observables) {}

    /// Takes one qubit at one time. The sorted lists hold what a Z error and an X error would flip.
    void add(std::span<const stim::DemTarget> xs, std::span<const stim::DemTarget> zs) {
        // These are the first targets that act by X, by Z and by Y.
        std::array<std::optional<size_t>, 3> firsts;
        const auto join = [&](size_t pauli, const stim::DemTarget& target) {
            const size_t node = target.raw_id() + (target.is_observable_id() ? d_num_detectors : 0);
            firsts[pauli] = firsts[pauli].value_or(node);
            d_sets.union_set(firsts[pauli].value_or(node), node);
        };
        for (const stim::DemTarget& target : xs)
            join(std::binary_search(zs.begin(), zs.end(), target) ? 2 : 0, target);
        for (const stim::DemTarget& target : zs)
            if (!std::binary_search(xs.begin(), xs.end(), target))
                join(1, target);
        for (size_t pauli = 0; pauli < firsts.size(); ++pauli)
            if (const auto one = firsts[pauli], other = firsts[(pauli + 1) % 3]; one && other)
                d_unlike.emplace_back(*one, *other);
    }

    /// Returns the detectors that are grouped with an observable, and those that act differently
    /// from one of these on some qubit. It returns nothing if the observables are not of one basis.
    std::optional<two_bases> split_by_observables() {
        std::vector<bool> is_own(d_num_detectors + d_num_observables);
        std::vector<bool> is_other(is_own.size());
        for (size_t node = d_num_detectors; node < is_own.size(); ++node)
            is_own[d_sets.find_set(node)] = true;
        for (const auto& [one, another] : d_unlike) {
            const size_t first = d_sets.find_set(one);
            const size_t second = d_sets.find_set(another);
            if (is_own[first] && is_own[second])
                return std::nullopt;
            if (is_own[first] || is_own[second])
                is_other[is_own[first] ? second : first] = true;
        }
        two_bases bases;
        for (size_t detector = 0; detector < d_num_detectors; ++detector) {
            bases.own.push_back(is_own[d_sets.find_set(detector)]);
            bases.other.push_back(is_other[d_sets.find_set(detector)]);
        }
        return std::ranges::count(bases.own, true) > 0 ? std::optional(bases) : std::nullopt;
    }

private:
    const size_t d_num_detectors;
    const size_t d_num_observables;
    /// Its nodes are the detectors, and then the observables.
    boost::disjoint_sets_with_storage<> d_sets;
    /// Pairs of nodes that act on some qubit by different operators.
    std::vector<std::pair<size_t, size_t>> d_unlike;
};

} // namespace

std::vector<uint32_t> detectors_of_basis(const circuit_data& circuit, char basis) {
    // Run backwards, the tracker knows at every point which detectors each error would flip.
    stim::SparseUnsignedRevFrameTracker tracker(
        circuit.stats.num_qubits, circuit.stats.num_measurements, circuit.stats.num_detectors,
        /*fail_on_anticommute=*/false);
    const std::vector<uint32_t> qubits = data_qubits(circuit);
    std::vector<bool> sees_data(circuit.stats.num_detectors);
    std::vector<bool> is_of_other_basis(circuit.stats.num_detectors);
    pauli_groups groups(circuit.stats);
    std::vector<bool> sees_herald(circuit.stats.num_detectors);
    const auto mark = [](const auto& targets, std::vector<bool>& detectors) {
        for (const stim::DemTarget& flipped : targets)
            if (flipped.is_relative_detector_id())
                detectors[flipped.raw_id()] = true;
    };
    const auto mark_data_errors = [&] {
        for (const uint32_t qubit : qubits) {
            mark((basis == 'Z' ? tracker.zs : tracker.xs)[qubit], sees_data);
            mark((basis == 'Z' ? tracker.xs : tracker.zs)[qubit], is_of_other_basis);
            groups.add(tracker.xs[qubit].sorted_items, tracker.zs[qubit].sorted_items);
        }
    };
    circuit.stim.for_each_operation_reverse([&](const stim::CircuitInstruction& instruction) {
        if (has_flag(instruction, stim::GATE_IS_RESET | stim::GATE_PRODUCES_RESULTS))
            mark_data_errors();
        for (size_t lookback = 1;
             is_heralded(instruction) && lookback <= instruction.targets.size(); ++lookback)
            if (const auto readers =
                    tracker.rec_bits.find(tracker.num_measurements_in_past - lookback);
                readers != tracker.rec_bits.end())
                mark(readers->second, sees_herald);
        tracker.undo_gate(instruction);
        // A detector that compares the last checks with the data sees the data only at this point.
        if (has_flag(instruction, stim::GATE_PRODUCES_RESULTS))
            for (const stim::GateTarget& target : instruction.targets)
                if (target.has_qubit_value() &&
                    std::ranges::binary_search(qubits, target.qubit_value()))
                    groups.add(tracker.xs[target.qubit_value()].sorted_items,
                               tracker.zs[target.qubit_value()].sorted_items);
    });
    mark_data_errors();
    tracker.undo_implicit_RZs_at_start_of_circuit();
    if (!tracker.anticommutations.empty())
        throw std::invalid_argument(
            fmt::format("{} has no error model: {} is random even without noise", circuit.name,
                        tracker.anticommutations.begin()->first.str()));
    // If neither letter gives the observables' basis, then X and Z have no fixed meaning.
    if (const std::optional<two_bases> bases = groups.split_by_observables();
        bases && !bases->is_own_basis(sees_data) && !bases->is_own_basis(is_of_other_basis))
        sees_data = bases->own;
    if (std::ranges::count(sees_data, true) == 0)
        throw std::invalid_argument(fmt::format(
            "{} has no {} detectors: none sees an error on a qubit that is measured exactly once",
            circuit.name, basis));

    std::vector<uint32_t> kept;
    for (uint32_t detector = 0; detector < sees_data.size(); ++detector)
        if (sees_data[detector] || sees_herald[detector])
            kept.push_back(detector);
    return kept;
}

/// Returns a copy of the circuit in which the detectors that are not in the sorted list `kept` have
/// no targets.
stim::Circuit with_other_detectors_emptied(const circuit_data& circuit,
                                           const std::vector<uint32_t>& kept) {
    stim::Circuit copy = circuit.stim;
    std::unordered_set<const stim::CircuitInstruction*> needed;
    uint32_t detector = 0;
    copy.for_each_operation([&](const stim::CircuitInstruction& instruction) {
        if (instruction.gate_type == stim::GateType::DETECTOR &&
            std::ranges::binary_search(kept, detector++))
            needed.insert(&instruction);
    });
    empty_detectors_except(needed, copy);
    return copy;
}

} // namespace gr::qec
