// Finds what each outcome of a circuit's disjoint channels flips. The circuit is read backwards,
// while Stim's frame tracker keeps the detectors and observables that each qubit affects.

#include "model/sample/circuit_noise.h"

#include "model/circuit/circuit_data.h"
#include "model/dem/model_data.h"
#include "model/limits.h"

#include <stim/simulators/sparse_rev_frame_tracker.h>

#include <algorithm>

namespace gr::qec {
namespace {

using stim::GateType;

bool is_heralded(GateType gate) {
    return gate == GateType::HERALDED_ERASE || gate == GateType::HERALDED_PAULI_CHANNEL_1;
}

/// Returns whether the outcomes of such an instruction exclude those of others, or each other.
bool is_disjoint(GateType gate) {
    return is_heralded(gate) || gate == GateType::PAULI_CHANNEL_1 ||
           gate == GateType::PAULI_CHANNEL_2 || gate == GateType::ELSE_CORRELATED_ERROR;
}

/// Returns whether such an instruction is read as a channel. CORRELATED_ERROR is independent by
/// itself, but it starts a chain.
bool is_channel(GateType gate) { return is_disjoint(gate) || gate == GateType::E; }

/// Returns whether `is_wanted` selects any instruction of the circuit or of its loops.
bool has_instruction(const stim::Circuit& circuit, bool (*is_wanted)(GateType)) {
    return std::ranges::any_of(circuit.operations, [&](const stim::CircuitInstruction& step) {
        return step.gate_type == GateType::REPEAT
                   ? has_instruction(step.repeat_block_body(circuit), is_wanted)
                   : is_wanted(step.gate_type);
    });
}

/// Returns the circuit without its channels. Each herald stays, as a measurement that is always 0.
stim::Circuit without_channels(const stim::Circuit& circuit) {
    stim::Circuit rest;
    for (const stim::CircuitInstruction& step : circuit.operations) {
        if (step.gate_type == GateType::REPEAT)
            rest.append_repeat_block(step.repeat_block_rep_count(),
                                     without_channels(step.repeat_block_body(circuit)), step.tag);
        else if (is_heralded(step.gate_type))
            rest.safe_append_u("MPAD", std::vector<uint32_t>(step.targets.size(), 0));
        else if (!is_channel(step.gate_type))
            rest.safe_append(step);
    }
    return rest;
}

/// Collects the channels of one circuit.
class channel_finder {
public:
    explicit channel_finder(const circuit_data& source)
        : d_num_detectors(source.stats.num_detectors),
          d_tracker(source.stats.num_qubits, source.stats.num_measurements,
                    source.stats.num_detectors) {
        undo(source.stim);
        end_chain();
    }

    disjoint_channels found;

private:
    using effect = stim::SparseXorVec<stim::DemTarget>;

    /// Moves the tracker from the end of a circuit to its start, and adds the channels on the way.
    void undo(const stim::Circuit& circuit) {
        for (size_t at = circuit.operations.size(); at-- > 0;) {
            const stim::CircuitInstruction& step = circuit.operations[at];
            if (step.gate_type == GateType::REPEAT &&
                has_instruction(step.repeat_block_body(circuit), is_channel)) {
                for (uint64_t turn = 0; turn < step.repeat_block_rep_count(); ++turn)
                    undo(step.repeat_block_body(circuit));
                continue;
            }
            add_channels_of(step);
            d_tracker.undo_gate(step, circuit);
        }
    }

    /// Returns what a Pauli error flips. The Paulis I, X, Y and Z have the numbers 0 to 3.
    effect effect_of(size_t pauli, stim::GateTarget qubit) const {
        effect flipped;
        if (pauli == 1 || pauli == 2)
            flipped ^= d_tracker.zs[qubit.qubit_value()];
        if (pauli >= 2)
            flipped ^= d_tracker.xs[qubit.qubit_value()];
        return flipped;
    }

    /// Adds the noise channels of one instruction, if it has any.
    void add_channels_of(const stim::CircuitInstruction& step) {
        if (step.gate_type == GateType::PAULI_CHANNEL_1) {
            for (const stim::GateTarget qubit : step.targets) {
                for (size_t pauli = 1; pauli < 4; ++pauli)
                    add_outcome(step.args[pauli - 1], effect_of(pauli, qubit));
                end_channel();
            }
        } else if (step.gate_type == GateType::PAULI_CHANNEL_2) {
            for (size_t at = 0; at < step.targets.size(); at += 2) {
                for (size_t paulis = 1; paulis < 16; ++paulis)
                    add_outcome(step.args[paulis - 1],
                                effect_of(paulis / 4, step.targets[at]) ^
                                    effect_of(paulis % 4, step.targets[at + 1]));
                end_channel();
            }
        } else if (is_heralded(step.gate_type)) {
            add_heralded_channels(step);
        } else if (is_channel(step.gate_type)) {
            add_to_chain(step);
        }
    }

    /// Adds a channel for each qubit, in which every outcome also flips that qubit's herald.
    void add_heralded_channels(const stim::CircuitInstruction& step) {
        uint64_t measurement = d_tracker.num_measurements_in_past - step.targets.size();
        for (const stim::GateTarget qubit : step.targets) {
            const effect herald = d_tracker.rec_bits[measurement++];
            for (size_t pauli = 0; pauli < 4; ++pauli)
                add_outcome(step.gate_type == GateType::HERALDED_ERASE ? step.args[0] / 4
                                                                       : step.args[pauli],
                            effect_of(pauli, qubit) ^ herald);
            end_channel();
        }
    }

    /// Notes a correlated error. A chain is read from its last error to its first.
    void add_to_chain(const stim::CircuitInstruction& step) {
        effect flipped;
        for (const stim::GateTarget target : step.targets)
            flipped ^= effect_of(target.is_x_target() ? 1 : target.is_y_target() ? 2 : 3, target);
        d_chain.emplace_back(step.args[0], std::move(flipped));
        if (step.gate_type == GateType::E)
            end_chain();
    }

    /// Adds the chain as one channel. An error's probability holds only if no earlier one happened.
    void end_chain() {
        for (double untouched = 1; !d_chain.empty(); d_chain.pop_back()) {
            add_outcome(untouched * d_chain.back().first, d_chain.back().second);
            untouched *= 1 - d_chain.back().first;
        }
        end_channel();
    }

    /// Adds an outcome to the current channel, unless it is impossible or flips nothing.
    void add_outcome(double probability, const effect& flipped) {
        if (probability == 0 || flipped.empty())
            return;
        std::vector<uint32_t> targets;
        for (const stim::DemTarget& target : flipped)
            targets.push_back(target.raw_id() + (target.is_observable_id() ? d_num_detectors : 0));
        found.effects.push_back(targets);
        found.probabilities.push_back(probability);
        limits::model_size.check(d_num_targets += targets.size(), "the circuit's noise");
    }

    void end_channel() {
        if (found.probabilities.size() > (found.ends.empty() ? 0 : found.ends.back()))
            found.ends.push_back(found.probabilities.size());
    }

    const uint64_t d_num_detectors;
    stim::SparseUnsignedRevFrameTracker d_tracker;
    /// The conditional probability and the effect of each error of the chain that is being read.
    std::vector<std::pair<double, effect>> d_chain;
    /// The total length of the effects so far.
    uint64_t d_num_targets = 0;
};

/// Throws std::invalid_argument if the circuit's channels could have more outcomes than a model may
/// have errors, or than fit in memory.
void check_size_of_channels(const circuit_data& source) {
    // A surface code's outcomes flip about this many detectors each.
    constexpr uint64_t targets_per_outcome = 4;
    const uint64_t num_outcomes =
        source.stim.flat_count_operations([](const stim::CircuitInstruction& step) -> uint64_t {
            const size_t num_channels =
                step.targets.size() / (step.gate_type == GateType::PAULI_CHANNEL_2 ? 2 : 1);
            return is_channel(step.gate_type) ? 1 + num_channels * step.args.size() : 0;
        });
    limits::errors.check(num_outcomes, source.name);
    check_memory_to_unroll(source.stats.num_detectors, num_outcomes,
                           targets_per_outcome * num_outcomes, source.name);
}

} // namespace

bool has_disjoint_channels(const circuit& source) {
    return has_instruction(circuit_data::of(source).stim, is_disjoint);
}

circuit_noise noise_of(const model& source) {
    const std::optional<circuit>& noisy = model_data::of(source).circuit;
    if (!noisy || !has_disjoint_channels(*noisy))
        return {source, {}};
    const circuit_data& data = circuit_data::of(*noisy);
    check_size_of_channels(data);
    const model independent = model::from_circuit(
        circuit_data::handle_for({data.name, data.origin, without_channels(data.stim)}));
    // The analysis explains a random detector better than the tracker does, so it comes first.
    model_data::of(independent).get_error_model();
    return {independent, channel_finder(data).found};
}

} // namespace gr::qec
