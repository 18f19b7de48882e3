#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/model/model.h>

#include <span>

namespace gr::qec::decode {

struct bare_result {
    double seconds = 0;
    /// Of the first copy of the shots.
    std::vector<uint8_t> observables;
    std::vector<uint8_t> status;
};

/// The floor for a flowgraph: one launch over `num_copies` of the shots, already on the device.
QEC_API bare_result run_bare(const model& model, const std::string& name,
                             const parameter_map& parameters, const std::string& placement,
                             std::span<const uint8_t> shots, size_t num_copies);

} // namespace gr::qec::decode
