// Compiles a memory circuit to a superconducting processor's gates, and adds SI1000 noise (Gidney,
// Newman and McEwen, "Benchmarking the planar honeycomb code").
//
// The model charges every qubit for every layer, so the number of layers matters. A CNOT is a CZ
// between two Hadamard gates on its target. Those gates are deferred until an operation needs them,
// so that most of them cancel, and the rest join a layer of single-qubit gates that exists already
// where they can. Resets are deferred too, so that the last round measures all qubits at once.

#include "model/circuit/si1000.h"

#include <fmt/format.h>

#include <algorithm>

namespace gr::qec {
namespace {

using stim::GateType;
using qubits = std::vector<uint32_t>;

// These are the model's error probabilities, as multiples of p. That of a CZ gate is p itself.
constexpr double single_qubit_noise = 0.1;
constexpr double reset_flip = 2;
constexpr double measurement_flip = 5;
/// A qubit gets this on top of `single_qubit_noise` while others are measured or reset.
constexpr double waiting_noise = 2;

/// The operation that a layer applies, which decides the layer's noise.
enum class layer_kind { reset, cz, measurement };

/// Operations that happen at the same time, and the single-qubit gates that come just before them.
struct layer {
    layer_kind kind;
    stim::Circuit rotations;
    /// The operations, and any annotations between them.
    stim::Circuit operations;
    /// The qubits of `operations`, in order.
    qubits targets;
};

/// What the compiler remembers about one qubit between instructions.
struct qubit_state {
    /// Whether the circuit has reset this qubit. Stim's generators leave gaps in the numbering.
    bool exists = false;
    /// Whether the compiled circuit's qubit differs from the original's by a Hadamard gate.
    bool owes_hadamard = false;
    /// The first layer of this round that comes after the qubit's last operation.
    size_t first_free_layer = 0;
};

/// Takes the instructions of the flattened circuit in order, and holds one round at a time.
class si1000_compiler {
public:
    si1000_compiler(size_t num_qubits, double p) : d_qubits(num_qubits), d_p(p) {}

    /// Translates the next instruction of the noiseless circuit. Throws std::logic_error for a gate
    /// that has no translation.
    void add(const stim::CircuitInstruction& instruction) {
        const GateType gate = instruction.gate_type;
        qubits targets;
        for (const stim::GateTarget target : instruction.targets)
            targets.push_back(target.qubit_value());
        switch (gate) {
        case GateType::QUBIT_COORDS:
            return d_result.safe_append(instruction);
        case GateType::DETECTOR:
        case GateType::OBSERVABLE_INCLUDE:
        case GateType::SHIFT_COORDS:
            return d_layers.back().operations.safe_append(instruction);
        case GateType::TICK:
            d_has_ticked = true;
            return;
        case GateType::R:
        case GateType::RX:
            return defer_resets(targets, gate == GateType::RX);
        case GateType::H:
            for (const uint32_t qubit : targets)
                d_qubits[qubit].owes_hadamard = !d_qubits[qubit].owes_hadamard;
            return;
        case GateType::C_XYZ:
            start_round_if_reset();
            d_layers.push_back({layer_kind::cz});
            for (const uint32_t qubit : targets)
                rotate(qubit, "C_XYZ");
            return;
        case GateType::CX:
            return add_cnots(targets);
        case GateType::M:
        case GateType::MX:
        case GateType::MY:
            return add_measurements(targets, gate);
        case GateType::MR:
            add_measurements(targets, GateType::M);
            return defer_resets(targets, false);
        default:
            throw std::logic_error(
                fmt::format("SI1000 has no rule for the gate {}", stim::GATE_DATA[gate].name));
        }
    }

    stim::Circuit finish() && {
        end_round();
        append_repeated_round();
        return std::move(d_result);
    }

private:
    void defer_resets(const qubits& targets, bool in_x) {
        for (const uint32_t qubit : targets) {
            d_qubits[qubit].exists = true;
            d_qubits[qubit].owes_hadamard = in_x;
            d_deferred_resets.push_back(qubit);
        }
    }

    /// If resets have been deferred, ends the round and starts the next one with them.
    void start_round_if_reset() {
        if (d_deferred_resets.empty())
            return;
        end_round();
        d_layers.push_back({layer_kind::reset});
        append("R", std::exchange(d_deferred_resets, {}), {});
    }

    /// Adds a CZ for each pair of control and target, with the changes of basis that make it a
    /// CNOT.
    void add_cnots(const qubits& pairs) {
        start_round_if_reset();
        // Stim joins consecutive CNOT instructions, and only a TICK separates their layers.
        if (std::exchange(d_has_ticked, false) || d_layers.back().kind != layer_kind::cz)
            d_layers.push_back({layer_kind::cz});
        for (size_t at = 0; at < pairs.size(); ++at)
            set_basis(pairs[at], /*in_x=*/at % 2 == 1);
        append("CZ", pairs, {});
    }

    /// Adds measurements. One in the Y basis must be its qubit's last operation.
    void add_measurements(const qubits& targets, GateType gate) {
        if (d_layers.back().kind != layer_kind::measurement)
            d_layers.push_back({layer_kind::measurement});
        for (const uint32_t qubit : targets) {
            if (gate == GateType::MY)
                rotate(qubit, "H_YZ");
            else
                set_basis(qubit, gate == GateType::MX);
        }
        append("M", targets, {measurement_flip * d_p});
    }

    /// Appends an operation to the last layer.
    void append(const char* gate, const qubits& targets, const std::vector<double>& arguments) {
        layer& last = d_layers.back();
        last.operations.safe_append_u(gate, targets, arguments);
        last.targets.insert(last.targets.end(), targets.begin(), targets.end());
        for (const uint32_t qubit : targets)
            d_qubits[qubit].first_free_layer = d_layers.size();
    }

    /// Makes the compiled qubit's Z basis the original's X or Z basis, before the last layer.
    void set_basis(uint32_t qubit, bool in_x) {
        if (std::exchange(d_qubits[qubit].owes_hadamard, false) != in_x)
            rotate(qubit, "H");
        d_qubits[qubit].owes_hadamard = in_x;
    }

    /// Adds a single-qubit gate after the qubit's last operation, and before the last layer.
    void rotate(uint32_t qubit, const char* gate) {
        qubit_state& state = d_qubits[qubit];
        if (state.owes_hadamard || state.first_free_layer >= d_layers.size())
            throw std::logic_error("SI1000 cannot give a qubit two gates in one layer");
        size_t& at = state.first_free_layer;
        while (at + 1 < d_layers.size() && d_layers[at].rotations.operations.empty())
            ++at;
        d_layers[at++].rotations.safe_append_u(gate, {qubit});
    }

    /// Appends depolarizing noise, as a multiple of p, on all qubits but the `busy` ones.
    void depolarize_others(stim::Circuit& round, qubits busy, double strength) const {
        std::ranges::sort(busy);
        qubits others;
        for (uint32_t qubit = 0; qubit < d_qubits.size(); ++qubit)
            if (d_qubits[qubit].exists && !std::ranges::binary_search(busy, qubit))
                others.push_back(qubit);
        if (!others.empty())
            round.safe_append_ua("DEPOLARIZE1", others, strength * d_p);
    }

    /// Appends a layer to `round`, with the noise of its operations and of the qubits that are
    /// idle.
    void append_with_noise(stim::Circuit& round, const layer& next) const {
        if (!next.rotations.operations.empty()) {
            round += next.rotations;
            depolarize_others(round, {}, single_qubit_noise);
            round.safe_append_u("TICK", {});
        }
        if (next.targets.empty())
            return;
        round += next.operations;
        if (next.kind == layer_kind::reset)
            round.safe_append_ua("X_ERROR", next.targets, reset_flip * d_p);
        else
            round.safe_append_ua(next.kind == layer_kind::cz ? "DEPOLARIZE2" : "DEPOLARIZE1",
                                 next.targets, d_p);
        depolarize_others(round, next.targets, single_qubit_noise);
        if (next.kind != layer_kind::cz)
            depolarize_others(round, next.targets, waiting_noise);
        round.safe_append_u("TICK", {});
    }

    /// Adds the noise to this round's layers. Equal rounds in a row become one REPEAT block.
    void end_round() {
        stim::Circuit round;
        for (const layer& next : std::exchange(d_layers, {}))
            append_with_noise(round, next);
        for (qubit_state& state : d_qubits)
            state.first_free_layer = 0;
        if (round != d_repeated_round) {
            append_repeated_round();
            d_repeated_round = std::move(round);
        }
        ++d_repetitions;
    }

    void append_repeated_round() {
        if (const uint64_t count = std::exchange(d_repetitions, 0); count > 1)
            d_result.append_repeat_block(count, d_repeated_round, "");
        else
            d_result += d_repeated_round;
    }

    std::vector<qubit_state> d_qubits;
    double d_p;
    /// The layers of the present round.
    std::vector<layer> d_layers;
    qubits d_deferred_resets;
    /// Whether a TICK has come since the last CNOT.
    bool d_has_ticked = false;
    /// The last finished round, and how many copies of it are still to be added to `d_result`.
    stim::Circuit d_repeated_round;
    uint64_t d_repetitions = 0;
    stim::Circuit d_result;
};

} // namespace

stim::Circuit with_si1000_noise(const stim::Circuit& noiseless, double p) {
    si1000_compiler compiler(noiseless.count_qubits(), p);
    noiseless.for_each_operation(
        [&](const stim::CircuitInstruction& instruction) { compiler.add(instruction); });
    return std::move(compiler).finish();
}

} // namespace gr::qec
