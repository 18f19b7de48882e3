// Implements the public class `circuit`, an immutable, shared handle to a Stim circuit.

#include "model/circuit/builtin_circuits.h"
#include "model/circuit/circuit_data.h"
#include "model/io/stim_text.h"

namespace gr::qec {
namespace {

/// Parses a circuit and checks it against the size limits. Throws std::invalid_argument.
circuit parsed_circuit(const stim_text& source) {
    return circuit_data::handle_for({source.name, source.origin, parse_circuit(source)});
}

} // namespace

circuit::circuit(std::shared_ptr<const circuit_data> data) : d_data(std::move(data)) {}

circuit circuit::from_file(const std::string& path) { return parsed_circuit(read_stim_text(path)); }

circuit circuit::from_text(const std::string& text) {
    return parsed_circuit({"the circuit", text});
}

circuit circuit::builtin(const std::string& code, const builtin_circuit_options& options) {
    const std::string name = "the built-in circuit '" + code + "'";
    stim::Circuit generated = make_builtin_circuit(code, options);
    check_limits(generated, name);
    return circuit_data::handle_for({name, {}, std::move(generated)});
}

size_t circuit::num_measurements() const { return d_data->stats.num_measurements; }
size_t circuit::num_sweep_bits() const { return d_data->stats.num_sweep_bits; }
size_t circuit::num_detectors() const { return d_data->stats.num_detectors; }
size_t circuit::num_observables() const { return d_data->stats.num_observables; }

std::vector<size_t> circuit::round_sizes() const {
    std::vector<size_t> sizes{0};
    d_data->stim.for_each_operation([&](const stim::CircuitInstruction& instruction) {
        if (instruction.gate_type == stim::GateType::DETECTOR && sizes.back() > 0)
            sizes.push_back(0);
        sizes.back() += instruction.count_measurement_results();
    });
    if (sizes.back() == 0)
        sizes.pop_back();
    return sizes;
}

std::string circuit::text() const { return d_data->stim.str() + "\n"; }

} // namespace gr::qec
