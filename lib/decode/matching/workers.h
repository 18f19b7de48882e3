#pragma once

// Decodes batches with a matcher, on either back end.

#include "decode/matching/gpu_scratch.h"
#include "decode/matching/tables.h"

namespace gr::qec::decode::matching {

/// A worker that can also match each shot under weights of its own.
class matching_worker : public worker {
public:
    void enqueue(gpu::queue& queue, const batch& shots) final {
        enqueue_with_weights(queue, shots, nullptr);
    }

    /// Enqueues the matching of a batch. `own_weights` is null for the model's weights, or has a
    /// row for each shot, with a weight for each edge that is even and not 0.
    virtual void enqueue_with_weights(gpu::queue& queue, const batch& shots,
                                      const int32_t* own_weights) = 0;
};

/// Loads the kernels that a matcher needs, sizes its batches, and makes its workers.
class worker_plan {
public:
    /// The tables must outlive this. `num_threads` is the most that a batch takes on the host.
    worker_plan(const matching_tables& tables, size_t num_threads, gpu::device& device);

    /// Returns a worker for batches of at most `max_shots` shots, on the plan's device.
    std::unique_ptr<matching_worker> make_worker(size_t max_shots) const;

    /// A batch size that takes some milliseconds on a GPU, and some tens of them on the host.
    size_t batch_shots() const;
    /// The number of batches to keep in flight on a GPU.
    size_t num_gpu_workers() const;

private:
    const matching_tables& d_tables;
    const size_t d_num_threads;
    gpu::device& d_device;
    gpu_scratch d_scratch{};
    gpu_scratch d_gap_scratch{};
};

} // namespace gr::qec::decode::matching
