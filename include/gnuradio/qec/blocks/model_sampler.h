#pragma once

#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/stream/placed_block.h>

#include <cstdint>
#include <optional>

namespace gr::qec {

struct model_sampler_options {
    /// Ends after this many shots; 0 is no limit.
    uint64_t num_shots = 0;
    /// A fresh one if absent. A seed gives the same shots on every device.
    std::optional<uint64_t> seed;
    stream_options stream;
};

/// Samples an error model on the GPU. Outputs: detectors, and optionally true observables.
class QEC_API model_sampler : virtual public placed_block {
public:
    using sptr = std::shared_ptr<model_sampler>;

    static sptr make(const model& model, const model_sampler_options& options = {});

    virtual uint64_t seed() const = 0;
};

} // namespace gr::qec
