#pragma once

#include "model/circuit/circuit_data.h"

#include <vector>

namespace gr::qec {

/// The detectors of basis 'X' or 'Z', in rising order, found without coordinates.
///
/// A data qubit is one that is measured exactly once. A detector is a Z detector if it sees an X
/// error on a data qubit at the start, or just after some reset or measurement. That suits memory
/// experiments on CSS codes. Both bases have the detectors that read a herald. Throws if it finds
/// no others, and if any detector or observable is random.
std::vector<uint32_t> detectors_of_basis(const circuit_data& circuit, char basis);

/// The same circuit, in which the detectors that are not in `kept` look at nothing. Far fewer of
/// its errors are distinct, so it is quicker to analyse. A line in a loop stays if any turn needs
/// it.
stim::Circuit with_others_blind(const circuit_data& circuit, const std::vector<uint32_t>& kept);

} // namespace gr::qec
