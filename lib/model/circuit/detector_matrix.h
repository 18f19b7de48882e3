#pragma once

#include "util/csr_matrix.h"

#include <gnuradio/qec/model/circuit.h>

namespace gr::qec {

/// Parities of a shot's measurement bits and sweep bits. Columns count the measurements first.
struct parity_matrix {
    util::csr_matrix rows;
    /// The rows that are 1 when all those bits are 0.
    std::vector<uint32_t> ones;
};

/// How raw measurements become detection events and observable flips.
struct detector_matrix {
    size_t num_measurements = 0;
    size_t num_sweep_bits = 0;
    /// The detectors, then the observables if it was made from a circuit.
    std::vector<parity_matrix> outputs;
};

detector_matrix detector_matrix_of(const circuit& source);

/// Row d lists the measurements whose parity is detector d.
detector_matrix detector_matrix_of(const std::vector<std::vector<uint32_t>>& rows,
                                   size_t num_measurements);

} // namespace gr::qec
