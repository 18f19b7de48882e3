// Estimates the memory of a circuit's error model from its number of faults, which are the outcomes
// of its noise channels. The constants were measured on the built-in circuits.

#include "model/circuit/analysis_memory.h"

#include "util/resource_limits.h"

#include <fmt/format.h>
#include <stim/circuit/circuit.h>

#include <algorithm>

namespace gr::qec {
namespace {

/// The unrolled model takes this much for each fault.
constexpr double model_bytes_per_fault = 45;
/// Stim's analysis takes this much more for each fault that it visits.
constexpr double analysis_bytes_per_fault = 55;
/// Stim visits at least this many iterations of a loop before it finds that they repeat.
constexpr uint64_t min_analysed_iterations = 3;
/// Faults with the same effect merge, so more than this many for each detector cost nothing.
constexpr double max_faults_per_detector = 256;

/// Returns whether the circuit only computes with bits in the Z basis, as a repetition code does.
bool is_classical(const stim::Circuit& circuit) {
    return std::ranges::all_of(circuit.operations, [&](const stim::CircuitInstruction& operation) {
        using enum stim::GateType;
        const stim::GateType type = operation.gate_type;
        if (type == REPEAT)
            return is_classical(operation.repeat_block_body(circuit));
        return type == CX || type == R || type == M || type == MR ||
               (stim::GATE_DATA[type].flags &
                (stim::GATE_IS_UNITARY | stim::GATE_PRODUCES_RESULTS | stim::GATE_IS_RESET)) == 0;
    });
}

/// Returns the number of faults, if each loop runs at most `max_iterations` times. With
/// `ignores_phase`, faults that one basis cannot tell apart count as one.
double count_faults(const stim::Circuit& circuit, uint64_t max_iterations, bool ignores_phase) {
    double count = 0;
    for (const stim::CircuitInstruction& operation : circuit.operations) {
        using enum stim::GateType;
        const stim::GateType type = operation.gate_type;
        const auto num_targets = static_cast<double>(operation.targets.size());
        if (type == REPEAT)
            count +=
                static_cast<double>(std::min(operation.repeat_block_rep_count(), max_iterations)) *
                count_faults(operation.repeat_block_body(circuit), max_iterations, ignores_phase);
        else if ((stim::GATE_DATA[type].flags & stim::GATE_IS_NOISY) == 0 ||
                 std::ranges::all_of(operation.args, [](double p) { return p == 0; }))
            continue;
        else if (type == DEPOLARIZE2 || type == PAULI_CHANNEL_2)
            count += (ignores_phase ? 3 : 15) * num_targets / 2;
        else if (type == DEPOLARIZE1 || type == PAULI_CHANNEL_1)
            count += (ignores_phase ? 1 : 3) * num_targets;
        else
            count += num_targets;
    }
    return count;
}

} // namespace

void check_memory_to_analyse(const stim::Circuit& circuit, std::string_view name,
                             bool keeps_one_basis) {
    const bool ignores_phase = keeps_one_basis || is_classical(circuit);
    const uint64_t num_detectors = circuit.count_detectors();
    const auto num_faults = [&](uint64_t max_iterations) {
        return std::min(count_faults(circuit, max_iterations, ignores_phase),
                        max_faults_per_detector * static_cast<double>(num_detectors));
    };
    util::check_memory(
        model_bytes_per_fault * num_faults(UINT64_MAX) +
            analysis_bytes_per_fault * num_faults(min_analysed_iterations),
        fmt::format("the error model of {}, with {} detectors,", name, num_detectors));
}

} // namespace gr::qec
