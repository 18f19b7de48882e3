// Finds the errors of a model that stand for the misreading of a circuit's measurements.

#pragma once

#include "util/csr_matrix.h"

#include <gnuradio/qec/model/model.h>

namespace gr::qec {

/// The errors whose priors soft readout changes in each shot.
struct misread_errors {
    /// The indices of the errors among the model's errors as written, in rising order.
    std::vector<uint32_t> errors;
    /// For each of them, the measurements whose misreading is a cause of it.
    util::csr_matrix measurements;
    /// For each of them, its probability without the circuit's own rates of those misreadings,
    /// which are the arguments of its measurement gates.
    std::vector<double> other_causes;
};

/// Gives each measurement the error that flips the same detectors and observables as its misreading
/// does. Heralds, padding and measurements that no detector sees get none. Throws
/// std::invalid_argument if the model does not have the circuit's sizes, if it lacks such an error,
/// or if no measurement gets one.
misread_errors find_misread_errors(const circuit& source, const model& decoded);

} // namespace gr::qec
