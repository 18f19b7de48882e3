// Calibrates the soft discriminator of one qubit, from measurements whose state is known.

#pragma once

#include "kernels/soft_readout.h"

#include <complex>
#include <span>
#include <string>
#include <vector>

namespace gr::qec::kernels {

/// All that the soft discriminator knows of one qubit.
struct qubit_calibration {
    /// The weight of each sample of a measurement.
    std::vector<std::complex<float>> weights;
    score_table table;
    /// The fraction of the measurements that it misreads, as the mean over the two states.
    double misread_rate;
};

/// `ground` and `excited` hold measurements of the qubit in the states 0 and 1, each of
/// `num_samples` samples. Throws std::invalid_argument, which calls the qubit `name`, if either
/// has no measurement, a partial one or a sample that is not finite, or if they look alike.
qubit_calibration calibrate_readout(std::span<const std::complex<float>> ground,
                                    std::span<const std::complex<float>> excited,
                                    size_t num_samples, const std::string& name);

} // namespace gr::qec::kernels
