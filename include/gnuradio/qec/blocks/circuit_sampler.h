#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>
#include <gnuradio/qec/model/circuit.h>

#include <cstdint>
#include <optional>

namespace gr::qec {

struct circuit_sampler_options {
    /// Ends after this many shots; 0 is no limit.
    uint64_t num_shots = 0;
    /// A fresh one if absent.
    std::optional<uint64_t> seed;
    /// Gives raw measurements, with every sweep bit 0, as its only output.
    bool measurements = false;
};

/// Samples a circuit with Stim on all cores. Outputs: detectors, and optionally true observables.
class QEC_API circuit_sampler : virtual public gr::block {
public:
    using sptr = std::shared_ptr<circuit_sampler>;

    static sptr make(const circuit& circuit, const circuit_sampler_options& options = {});

    virtual uint64_t seed() const = 0;
};

} // namespace gr::qec
