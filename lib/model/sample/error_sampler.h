// Samples shots from an error model on either back end. draw_errors.h explains the method.

#pragma once

#include "gpu/arena.h"
#include "model/sample/draw_errors.h"

namespace gr::qec {

struct disjoint_channels;
struct error_model;

/// Owns the sampling tables of one error model on one device. A shot depends only on the model, the
/// seed and the shot's number.
class error_sampler {
public:
    error_sampler(gpu::device& device, const error_model& model);
    /// This one also samples the channels.
    error_sampler(gpu::device& device, const error_model& model, const disjoint_channels& channels);

    /// Enqueues the sampling of a batch, which overwrites its rows. The sampler must outlive the
    /// work.
    void enqueue(gpu::queue& queue, const sample_batch& batch) const;

    /// Returns the most shots that one call should ask for, so that a flowgraph can be stopped
    /// promptly.
    size_t batch_shots() const { return 1 + d_tasks_per_batch / d_view.num_tasks(); }

    /// Returns the tables, for kernels that call draw_errors() themselves.
    const error_sampler_view& view() const { return d_view; }

private:
    size_t d_tasks_per_batch;
    gpu::arena d_arena;
    error_sampler_view d_view;
};

/// Launches the CUDA kernel on rows that are already zero. Only enqueue() calls this.
void launch_error_sampler(gpu::queue& queue, const error_sampler_view& model,
                          const sample_batch& batch);

} // namespace gr::qec
