// Estimates the memory that a circuit's error model will take, before Stim spends minutes on it.

#pragma once

#include <string_view>

namespace stim {
struct Circuit; // NOLINT(readability-identifier-naming)
}

namespace gr::qec {

/// Throws std::invalid_argument if there is not enough memory to analyse the circuit's errors and
/// unroll them. `name` is what the message calls the circuit. The model of one basis is smaller.
void check_memory_to_analyse(const stim::Circuit& circuit, std::string_view name,
                             bool keeps_one_basis = false);

} // namespace gr::qec
