// The private side of the public class `circuit`. It keeps Stim's types out of installed headers.

#pragma once

#include "model/io/file.h"

#include <gnuradio/qec/model/circuit.h>

#include <stim/circuit/circuit.h>

namespace gr::qec {

/// The immutable state that all copies of a `circuit` share.
struct circuit_data {
    /// What error messages call the circuit, such as its file's path.
    std::string name;
    /// The regular file that it was read from, if any, so that a sink can refuse to overwrite it.
    std::optional<file_identity> origin;
    stim::Circuit stim;
    stim::CircuitStats stats = stim.compute_stats();

    /// Returns the state behind a handle. It lives as long as any copy of the handle.
    static const circuit_data& of(const circuit& handle) { return *handle.d_data; }
    /// Wraps the state in a new handle, without checking it against the size limits.
    static circuit handle_for(circuit_data data) {
        return circuit(std::make_shared<circuit_data>(std::move(data)));
    }
};

} // namespace gr::qec
