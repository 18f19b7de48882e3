// Matches a circuit's measurements with a model's errors, by the targets that they flip.

#include "model/dem/misread_errors.h"

#include "model/circuit/circuit_data.h"
#include "model/dem/model_data.h"

#include <fmt/format.h>
#include <stim/util_top/transform_without_feedback.h>

#include <map>

namespace gr::qec {
namespace {

/// A sorted list of targets, in which detector d is target d, and observable k is target
/// num_detectors + k.
using target_set = std::vector<uint32_t>;

void toggle_target(target_set& targets, uint32_t target) {
    const auto at = std::ranges::lower_bound(targets, target);
    if (at != targets.end() && *at == target)
        targets.erase(at);
    else
        targets.insert(at, target);
}

/// One entry of a shot's measurement record.
struct recorded_result {
    /// Whether it is read from a qubit, unlike a herald or padding.
    bool is_readout;
    /// The circuit's own probability that it is misread.
    double misread_rate;
    /// The targets that its misreading flips.
    target_set effect;
};

/// Returns whether a measurement result controls any gate of the circuit.
bool has_feedback(const stim::Circuit& source) {
    const auto is_feedback = [](const stim::CircuitInstruction& instruction) {
        return (stim::GATE_DATA[instruction.gate_type].flags & stim::GATE_IS_UNITARY) != 0 &&
               std::ranges::any_of(instruction.targets,
                                   &stim::GateTarget::is_measurement_record_target);
    };
    return std::ranges::any_of(source.operations, is_feedback) ||
           std::ranges::any_of(source.blocks, has_feedback);
}

/// Returns an entry for each result in the circuit's measurement record, in order.
std::vector<recorded_result> recorded_results(const circuit_data& source) {
    using stim::GateType;
    std::vector<recorded_result> results;
    uint32_t num_declared = 0;
    const auto visit = [&](const stim::CircuitInstruction& instruction) {
        const GateType gate = instruction.gate_type;
        if (gate != GateType::DETECTOR && gate != GateType::OBSERVABLE_INCLUDE) {
            const bool is_readout = gate != GateType::MPAD && gate != GateType::HERALDED_ERASE &&
                                    gate != GateType::HERALDED_PAULI_CHANNEL_1;
            results.insert(results.end(), instruction.count_measurement_results(),
                           {is_readout, instruction.args.empty() ? 0 : instruction.args[0]});
            return;
        }
        const auto flipped = static_cast<uint32_t>(
            gate == GateType::DETECTOR
                ? num_declared++
                : source.stats.num_detectors + static_cast<size_t>(instruction.args[0]));
        for (const stim::GateTarget& target : instruction.targets)
            if (target.is_measurement_record_target())
                toggle_target(results[results.size() - target.qubit_value()].effect, flipped);
    };
    // A misread result also controls gates wrongly. Stim moves those flips into the detectors.
    if (has_feedback(source.stim))
        stim::circuit_with_inlined_feedback(source.stim).for_each_operation(visit);
    else
        source.stim.for_each_operation(visit);
    return results;
}

/// Returns, for the effect of each result, the written errors that have it.
std::map<target_set, std::vector<uint32_t>>
errors_by_effect(const std::vector<recorded_result>& results, const written_errors& written) {
    std::map<target_set, std::vector<uint32_t>> errors;
    for (const recorded_result& result : results)
        errors[result.effect];
    for (uint32_t error = 0; error < written.size(); ++error) {
        target_set effect;
        for (const uint32_t target : written.targets[error])
            if (target != written_errors::separator)
                toggle_target(effect, target);
        if (const auto found = errors.find(effect); found != errors.end())
            found->second.push_back(error);
    }
    return errors;
}

/// Returns the probability that gives `total` when it is combined with an independent `part`, or 0
/// if `part` alone is more, as it may be in a learned model.
double without_cause(double total, double part) {
    return part >= 0.5 ? 0 : std::clamp((total - part) / (1 - 2 * part), 0.0, 1.0);
}

} // namespace

misread_errors find_misread_errors(const circuit& source, const model& decoded) {
    const circuit_data& data = circuit_data::of(source);
    if (decoded.num_detectors() != source.num_detectors() ||
        decoded.num_observables() != source.num_observables())
        throw std::invalid_argument(
            fmt::format("the model has {} detectors and {} observables, but {} has {} and {}",
                        decoded.num_detectors(), decoded.num_observables(), data.name,
                        source.num_detectors(), source.num_observables()));
    const error_model& dem = model_data::of(decoded).get_error_model();
    const std::vector<recorded_result> results = recorded_results(data);
    const auto candidates = errors_by_effect(results, dem.written);

    std::vector<double> remaining = dem.written.probabilities;
    std::map<uint32_t, std::vector<uint32_t>> measurements_by_error;
    for (uint32_t measurement = 0; measurement < results.size(); ++measurement) {
        const recorded_result& result = results[measurement];
        if (!result.is_readout || dem.detectors_of(result.effect).empty())
            continue;
        const std::vector<uint32_t>& errors = candidates.at(result.effect);
        if (errors.empty())
            throw std::invalid_argument(fmt::format(
                "no error of the model flips{}, as a misreading of measurement {} does: give the "
                "circuit's measurements a misread rate, as in M(0.01)",
                excerpt(dem.targets_text(result.effect)), measurement));
        // Stim writes an effect once for each of its decompositions, and may write it again on each
        // side of a loop's boundary. A misreading is in the least decomposed that is likely enough.
        const uint32_t error = std::ranges::min(errors, {}, [&](uint32_t each) {
            constexpr double rounding = 1 - 1e-6;
            return std::tuple(
                remaining[each] < result.misread_rate * rounding,
                std::ranges::count(dem.written.targets[each], written_errors::separator),
                -remaining[each]);
        });
        remaining[error] = without_cause(remaining[error], result.misread_rate);
        measurements_by_error[error].push_back(measurement);
    }
    if (measurements_by_error.empty())
        throw std::invalid_argument(data.name + " has no measurement that a detector sees");

    misread_errors found;
    for (const auto& [error, measurements] : measurements_by_error) {
        found.errors.push_back(error);
        found.measurements.push_back(measurements);
        found.other_causes.push_back(remaining[error]);
    }
    return found;
}

} // namespace gr::qec
