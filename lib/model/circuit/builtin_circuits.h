#pragma once

#include <gnuradio/qec/model/circuit.h>

#include <stim/circuit/circuit.h>

namespace gr::qec {

stim::Circuit make_builtin_circuit(const std::string& code, const builtin_circuit_options& options);

} // namespace gr::qec
