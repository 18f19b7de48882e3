#pragma once

#include "model/rounds/rounds.h"
#include "model/sample/error_sampler.h"
#include "model/sample/round_sampler_core.h"

#include <deque>

namespace gr::qec {

/// Samples a stream of rounds on a device. A round depends on the model, the seed and its place.
class round_error_sampler {
public:
    round_error_sampler(gpu::device& device, const round_model& rounds, uint32_t num_patches,
                        uint64_t seed);

    /// The arguments are as in sample_rounds.
    void enqueue(gpu::queue& queue, uint64_t rounds_before, uint64_t first, size_t count,
                 uint8_t* detectors, uint8_t* flips) const;

    /// The most rounds for one call, so that a flowgraph can be stopped promptly.
    size_t batch_rounds() const { return d_batch_rounds; }

private:
    std::deque<error_sampler> d_kinds;
    gpu::arena d_tables;
    sample_rounds d_body{};
    uint32_t d_reach;
    size_t d_observable_bytes;
    size_t d_batch_rounds = SIZE_MAX;
};

} // namespace gr::qec
