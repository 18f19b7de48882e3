// Builds the affine map from raw measurements to detection events and observable flips. A circuit's
// annotations name the measurements of each parity. The constant terms and the effects of sweep
// bits are found by running Stim's own converter on a few probe shots.

#include "model/circuit/detector_matrix.h"

#include "model/circuit/circuit_data.h"
#include "model/limits.h"

#include <fmt/format.h>
#include <stim/simulators/measurements_to_detection_events.h>

namespace gr::qec {
namespace {

/// The number of bits in Stim's SIMD words.
constexpr size_t simd_bits = stim::MAX_BITWORD_WIDTH;

/// Returns the measurements that each detector, and then each observable, names. They are numbered
/// from the start of the shot.
std::vector<std::vector<uint32_t>> named_measurements(const circuit_data& circuit) {
    std::vector<std::vector<uint32_t>> rows(circuit.stats.num_detectors +
                                            circuit.stats.num_observables);
    size_t num_measured = 0;
    size_t num_declared = 0;
    circuit.stim.for_each_operation([&](const stim::CircuitInstruction& instruction) {
        const bool is_detector = instruction.gate_type == stim::GateType::DETECTOR;
        if (!is_detector && instruction.gate_type != stim::GateType::OBSERVABLE_INCLUDE) {
            num_measured += instruction.count_measurement_results();
            return;
        }
        auto& row = rows[is_detector ? num_declared++
                                     : circuit.stats.num_detectors +
                                           static_cast<size_t>(instruction.args[0])];
        for (const stim::GateTarget& target : instruction.targets)
            if (target.is_measurement_record_target())
                row.push_back(num_measured - target.qubit_value());
    });
    return rows;
}

} // namespace

detector_matrix detector_matrix_of(const circuit& source) {
    const circuit_data& data = circuit_data::of(source);
    const stim::CircuitStats& stats = data.stats;
    check_tableau_size(stats.num_qubits, data.name);
    std::vector<std::vector<uint32_t>> rows = named_measurements(data);

    // Stim converts shots whose measurements are all 0. The last shot of each batch has no sweep
    // bit set and gives the offsets; each other shot has one set and gives that bit's column.
    constexpr size_t batch = 2 * simd_bits;
    const stim::Circuit noiseless = data.stim.aliased_noiseless_circuit();
    const auto reference = stim::TableauSimulator<simd_bits>::reference_sample_circuit(data.stim);
    const stim::simd_bit_table<simd_bits> zeros(stats.num_measurements, batch);
    stim::simd_bit_table<simd_bits> flips(rows.size(), batch);
    for (size_t first = 0; first == 0 || first < stats.num_sweep_bits; first += batch - 1) {
        const size_t count = std::min(batch - 1, stats.num_sweep_bits - first);
        stim::simd_bit_table<simd_bits> sweeps(stats.num_sweep_bits, batch);
        for (size_t shot = 0; shot < count; ++shot)
            sweeps[first + shot][shot] = true;
        flips.clear();
        stim::measurements_to_detection_events_helper(zeros, sweeps, flips, noiseless, stats,
                                                      reference, true);
        for (size_t row = 0; row < rows.size(); ++row)
            for (size_t shot = 0; shot < count; ++shot)
                if (bool{flips[row][shot]} != bool{flips[row][batch - 1]})
                    rows[row].push_back(stats.num_measurements + first + shot);
    }

    detector_matrix matrix{stats.num_measurements, stats.num_sweep_bits, {{}, {}}};
    for (size_t row = 0; row < rows.size(); ++row) {
        parity_matrix& output = matrix.outputs[row < stats.num_detectors ? 0 : 1];
        if (bool{flips[row][batch - 1]})
            output.inverted_rows.push_back(output.rows.size());
        output.rows.push_back(rows[row]);
    }
    return matrix;
}

detector_matrix detector_matrix_of(const std::vector<std::vector<uint32_t>>& rows,
                                   size_t num_measurements) {
    limits::detectors.check(rows.size(), "the matrix");
    limits::measurements.check(num_measurements, "the matrix");
    parity_matrix detectors;
    for (const std::vector<uint32_t>& row : rows) {
        for (const uint32_t measurement : row)
            if (measurement >= num_measurements)
                throw std::invalid_argument(
                    fmt::format("detector {} names measurement {}, but a shot has {} measurements",
                                detectors.rows.size(), measurement, num_measurements));
        detectors.rows.push_back(row);
    }
    return {num_measurements, 0, {detectors}};
}

} // namespace gr::qec
