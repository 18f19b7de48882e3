#pragma once

// Times a decoder with no flowgraph and no transfers, as the baseline of a benchmark.

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/model/model.h>

#include <span>

namespace gr::qec::decode {

/// What run_baseline() measured, and the answers, so that the caller can check them.
struct baseline_result {
    /// The time from enqueuing the batch until it had been decoded.
    double seconds = 0;
    /// These two are the results of the first copy of the shots.
    std::vector<uint8_t> observables;
    std::vector<uint8_t> status;
};

/// Puts `num_copies` of the bit-packed shots on the device, and times one batch of them all. Throws
/// std::invalid_argument unless that makes from 1 to 2^31 - 1 shots.
QEC_API baseline_result run_baseline(const model& model, const std::string& name,
                                     const parameter_map& parameters, const std::string& placement,
                                     std::span<const uint8_t> shots, size_t num_copies);

} // namespace gr::qec::decode
