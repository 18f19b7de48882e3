#pragma once

#include "gpu/arena.h"
#include "model/sample/error_sampler_core.h"

namespace gr::qec {

struct error_model;

/// Samples an error model on a device. A shot depends on the model, the seed and its number alone.
class error_sampler {
public:
    error_sampler(gpu::device& device, const error_model& model);

    void enqueue(gpu::queue& queue, const sample_batch& batch) const;

    /// The most shots for one call, so that a flowgraph can be stopped promptly.
    size_t batch_shots() const { return 1 + d_tasks_per_batch / d_view.num_tasks(); }

    const error_sampler_view& view() const { return d_view; }

private:
    size_t d_tasks_per_batch;
    gpu::arena d_tables;
    error_sampler_view d_view;
};

void launch_error_sampler(gpu::queue& queue, const error_sampler_view& model,
                          const sample_batch& batch);

} // namespace gr::qec
