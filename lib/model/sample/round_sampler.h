// Samples a stream of rounds from a model that is cut into rounds, on either back end. A kind of
// round is a set of rounds that have the same errors, which are stored once.

#pragma once

#include "model/rounds/rounds.h"
#include "model/sample/error_sampler.h"
#include "model/sample/sample_rounds.h"

#include <deque>

namespace gr::qec {

/// Owns the sampling tables of each kind of round on one device. A round depends only on the model,
/// the seed and its position in the stream, and not on the sizes of the batches.
class round_error_sampler {
public:
    round_error_sampler(gpu::device& device, const round_model& rounds, uint32_t num_patches,
                        uint64_t seed);

    /// Enqueues the sampling of `count` rounds, starting with round `first` of this run of the
    /// flowgraph. `rounds_before` counts the rounds of earlier runs, so that no random number is
    /// reused. Both outputs get a packed row for each patch of each round. `observable_flips` gets
    /// the observables that the errors starting in that round flip, and may be null.
    void enqueue(gpu::queue& queue, uint64_t rounds_before, uint64_t first, size_t count,
                 uint8_t* detectors, uint8_t* observable_flips) const;

    /// Corrects a batch that enqueue() has just sampled, with the same arguments, so that the
    /// errors which start before round `change` are those of `earlier`. An error may flip detectors
    /// of later rounds, and would otherwise be cut in two where one sampler takes over from
    /// another. `change` must not be after `first`, and both samplers must have rows of one size.
    void enqueue_handover(gpu::queue& queue, const round_error_sampler& earlier, uint64_t change,
                          uint64_t rounds_before, uint64_t first, size_t count,
                          uint8_t* detectors) const;

    /// Returns the largest distance in rounds from an error's first detector to its last.
    uint32_t max_error_span() const { return d_max_error_span; }

    /// Returns the most rounds that one call should ask for, so that a flowgraph can be stopped
    /// promptly.
    size_t batch_rounds() const { return d_batch_rounds; }

private:
    /// Flips the outputs of a batch by the errors that start in round `min_round` or later.
    void enqueue_flips(gpu::queue& queue, uint64_t min_round, uint64_t rounds_before,
                       uint64_t first, size_t count, uint8_t* detectors,
                       uint8_t* observable_flips) const;

    /// There is a sampler for each kind of round.
    std::deque<error_sampler> d_samplers;
    gpu::arena d_arena;
    /// The kernel's arguments that are the same for every batch.
    sample_rounds d_body{};
    /// The largest distance in rounds from an error's first detector to its last.
    uint32_t d_max_error_span;
    size_t d_observable_bytes;
    size_t d_batch_rounds = SIZE_MAX;
};

} // namespace gr::qec
