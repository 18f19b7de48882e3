// The affine map from a shot's raw measurements to its detection events and observable flips.

#pragma once

#include "util/csr_matrix.h"

#include <gnuradio/qec/model/circuit.h>

namespace gr::qec {

/// A list of parities of a shot's measurement bits and sweep bits.
struct parity_matrix {
    /// Each row lists the bits of one parity. Columns count the measurements, then the sweep bits.
    util::csr_matrix rows;
    /// The rows whose value is 1 when all of their bits are 0, in rising order.
    std::vector<uint32_t> inverted_rows;
};

/// The parities that turn raw measurements into detection events and observable flips.
struct detector_matrix {
    size_t num_measurements = 0;
    size_t num_sweep_bits = 0;
    /// The first entry gives the detectors. A matrix that was made from a circuit has a second
    /// entry, which gives the observables.
    std::vector<parity_matrix> outputs;
};

/// Returns the map that Stim's `m2d` applies for this circuit. Throws std::invalid_argument if the
/// circuit has too many qubits for the noiseless reference run.
detector_matrix detector_matrix_of(const circuit& source);

/// Returns the map in which detector d is the parity of the measurements that `rows[d]` lists.
/// Throws std::invalid_argument for an index that is out of range, or a size past the limits.
detector_matrix detector_matrix_of(const std::vector<std::vector<uint32_t>>& rows,
                                   size_t num_measurements);

} // namespace gr::qec
