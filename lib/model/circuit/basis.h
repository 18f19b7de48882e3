// Picks out the X or the Z detectors of a circuit, so that one basis can be decoded alone.

#pragma once

#include "model/circuit/circuit_data.h"

#include <vector>

namespace gr::qec {

/// Returns the detectors of basis 'X' or 'Z', in rising order. It needs no coordinates.
///
/// A data qubit is one that is measured exactly once. A detector is a Z detector if an X error on a
/// data qubit flips it, at the start or just after some reset or measurement. X detectors are
/// defined likewise. That suits memory experiments on CSS codes. Detectors that read a herald
/// belong to both bases. If gates on the data qubits mix up X and Z, so that this rule does not
/// tell which basis the observables have, either letter gives the basis of the observables.
///
/// Throws std::invalid_argument if no detector of the basis sees a data qubit, or if any detector
/// or observable is random without noise.
std::vector<uint32_t> detectors_of_basis(const circuit_data& circuit, char basis);

/// Returns a copy of the circuit in which the detectors that are not in the sorted list `kept` have
/// no targets. All detectors keep their numbers. Far fewer of the copy's errors are distinct, so it
/// is quicker to analyse. A DETECTOR line in a loop keeps its targets if any iteration needs it.
stim::Circuit with_other_detectors_emptied(const circuit_data& circuit,
                                           const std::vector<uint32_t>& kept);

} // namespace gr::qec
