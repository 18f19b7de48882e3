// The superconducting-inspired noise model SI1000, for the built-in circuits.

#pragma once

#include <stim/circuit/circuit.h>

namespace gr::qec {

/// The largest noise strength. At this value, a measurement's result is random.
constexpr double max_si1000_p = 0.1;

/// Compiles a noiseless built-in circuit to CZ gates, single-qubit gates, and measurements and
/// resets in the Z basis, and adds SI1000 noise of strength `p`. The measurements, detectors and
/// observables stay as they are. Throws std::logic_error for a gate that no built-in circuit has.
stim::Circuit with_si1000_noise(const stim::Circuit& noiseless, double p);

} // namespace gr::qec
