#pragma once

#include "model/io/file.h"

#include <gnuradio/qec/model/circuit.h>

#include <stim/circuit/circuit.h>

namespace gr::qec {

/// What is behind the public `circuit`.
struct circuit_data {
    std::string name;
    std::optional<file_identity> origin;
    stim::Circuit stim;
    stim::CircuitStats stats = stim.compute_stats();

    static const circuit_data& of(const circuit& handle) { return *handle.d_data; }
    static circuit handle_for(circuit_data data) {
        return circuit(std::make_shared<circuit_data>(std::move(data)));
    }
};

} // namespace gr::qec
