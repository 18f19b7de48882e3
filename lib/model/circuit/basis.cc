// Picks out the X or the Z detectors of a circuit, without coordinates. A Z detector is one that an
// X error on a data qubit flips, and the other way round. Stim's reverse frame tracker finds them
// in one backward pass over the circuit.

#include "model/circuit/basis.h"

#include <fmt/format.h>
#include <stim/simulators/sparse_rev_frame_tracker.h>

#include <algorithm>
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

} // namespace

std::vector<uint32_t> detectors_of_basis(const circuit_data& circuit, char basis) {
    // Run backwards, the tracker knows at every point which detectors each error would flip.
    stim::SparseUnsignedRevFrameTracker tracker(
        circuit.stats.num_qubits, circuit.stats.num_measurements, circuit.stats.num_detectors,
        /*fail_on_anticommute=*/false);
    const std::vector<uint32_t> qubits = data_qubits(circuit);
    std::vector<bool> sees_data(circuit.stats.num_detectors);
    std::vector<bool> sees_herald(circuit.stats.num_detectors);
    const auto mark = [](const auto& targets, std::vector<bool>& detectors) {
        for (const stim::DemTarget& flipped : targets)
            if (flipped.is_relative_detector_id())
                detectors[flipped.raw_id()] = true;
    };
    const auto mark_data_errors = [&] {
        for (const uint32_t qubit : qubits)
            mark((basis == 'Z' ? tracker.zs : tracker.xs)[qubit], sees_data);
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
    });
    mark_data_errors();
    tracker.undo_implicit_RZs_at_start_of_circuit();
    if (!tracker.anticommutations.empty())
        throw std::invalid_argument(
            fmt::format("{} has no error model: {} is random even without noise", circuit.name,
                        tracker.anticommutations.begin()->first.str()));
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
