// Brings any source's shots into the host's memory. Raw rows are what a source reads in place of
// shots, such as measurements, if it makes the shots on a device.

#pragma once

#include "pipeline/batch_memory.h"
#include "pipeline/sources.h"

namespace gr::qec::pipeline {

/// Reads a source for a caller that needs the detectors on the host: a decoder that runs there,
/// post-selection, or the learner of priors.
class QEC_API host_reader {
public:
    /// Shots that the source makes from raw rows are made on `device`. A read has at most
    /// `capacity` shots.
    host_reader(std::shared_ptr<shot_source> source, gpu::device& device, size_t capacity);

    /// Has the contract of shot_source::read(), but always gives shots, and never raw rows.
    size_t read(const row_pair& to, size_t max_shots, const stop_check& stop);

    const row_sizes& shot_sizes() const { return d_source->shot_sizes; }

private:
    const std::shared_ptr<shot_source> d_source;
    const size_t d_capacity;
    /// The raw rows on the host, and a GPU's copy of them with the shots that it makes.
    std::optional<batch_memory> d_raw;
    std::optional<batch_memory> d_on_gpu;
    /// The queue on which shots are made from raw rows. It is null if the source reads its shots as
    /// they are.
    std::unique_ptr<gpu::queue> d_queue;
};

} // namespace gr::qec::pipeline
