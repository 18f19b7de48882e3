#pragma once

// Carries a batch whose arrays a device cannot reach to that device and back, through pinned
// memory.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Pinned memory and device memory for one batch. A batch goes through gather(), decode() and
/// scatter(), each of which may start once the work of the one before has finished.
class staging_buffers {
public:
    /// Copies between pinned memory and the batch's own, at once or on a queue.
    using copier = std::function<void(void* to, const void* from, size_t bytes)>;

    /// Its batches have at most `max_shots` shots, and no arrays but those of `staged`.
    staging_buffers(gpu::device& device, const batch_shape& shape, const field_set& staged,
                    size_t max_shots);

    /// Copies the batch's inputs to pinned memory.
    void gather(const batch& shots, const copier& copy) const;
    /// Enqueues the upload of the inputs, the decoding, and the download of the outputs.
    void decode(const batch& shots, gpu::queue& queue, worker& decoder) const;
    /// Copies the outputs from pinned memory to the batch.
    void scatter(const batch& shots, const copier& copy) const;

private:
    /// Where one field's rows are, in both the pinned memory and the device's.
    struct staged_field {
        const field* row;
        size_t offset;
        size_t bytes_per_shot;
    };

    /// Calls `visit(field, array, bytes)` for each of the batch's inputs, or each of its outputs.
    template <class Visit>
    void for_each_array(const batch& shots, bool are_inputs, Visit visit) const;

    std::vector<staged_field> d_fields;
    gpu::shared_region d_pinned{nullptr, 0};
    gpu::memory d_on_device;
};

/// A worker for the prepared decoder, whose batches and queues belong to another device.
std::unique_ptr<worker> make_staged_worker(const prepared& decoder, const field_set& staged,
                                           size_t max_shots);

} // namespace gr::qec::decode
