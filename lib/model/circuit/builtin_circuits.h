// The circuits that circuit::builtin() offers by name.

#pragma once

#include <gnuradio/qec/model/circuit.h>

#include <stim/circuit/circuit.h>

namespace gr::qec {

/// Returns a memory experiment on the code "surface", "repetition", "color", "bb72", "bb144" or
/// "bb288". Throws std::invalid_argument for another name, or for options that the code does not
/// take. The caller checks the result against the size limits.
stim::Circuit make_builtin_circuit(const std::string& code, const builtin_circuit_options& options);

} // namespace gr::qec
