// Stages batches through pinned memory. The table of fields says which arrays go up to the device
// and which come down.

#include "decode/run/staging.h"

namespace gr::qec::decode {
namespace {

/// Copies each batch to its own device, decodes it there on a queue of its own, and copies it back.
class staged_worker final : public worker {
public:
    staged_worker(const prepared& decoder, const field_set& staged, size_t max_shots)
        : d_worker(decoder.plan->make_worker(max_shots)),
          d_buffers(*decoder.device, decoder.shape, staged, max_shots),
          d_queue(decoder.device->make_queue()) {}

    size_t most_shots() const override { return d_worker->most_shots(); }

    void enqueue(gpu::queue& queue, const batch& shots) override {
        const auto copy = [&](void* to, const void* from, size_t bytes) {
            queue.copy(to, from, bytes);
        };
        d_buffers.gather(shots, copy);
        if (queue.owner().is_cuda()) {
            d_queue->wait(queue.record());
            d_buffers.decode(shots, *d_queue, *d_worker);
            queue.wait(d_queue->record());
        } else {
            // A GPU's queue cannot wait for the host's, so the host queue's thread drives it.
            queue.run([this, shots] {
                d_buffers.decode(shots, *d_queue, *d_worker);
                d_queue->finish();
            });
        }
        d_buffers.scatter(shots, copy);
    }

private:
    const std::unique_ptr<worker> d_worker;
    const staging_buffers d_buffers;
    const std::unique_ptr<gpu::queue> d_queue;
};

} // namespace

staging_buffers::staging_buffers(gpu::device& device, const batch_shape& shape,
                                 const field_set& staged, size_t max_shots) {
    constexpr size_t alignment = 256;
    size_t total_bytes = 0;
    for (const field* row : staged.list()) {
        d_fields.push_back({row, total_bytes, shape.bytes_of(*row)});
        total_bytes += util::round_up(max_shots * shape.bytes_of(*row), alignment);
    }
    d_pinned = gpu::shared_region(total_bytes);
    d_pinned.seen_by(device);
    d_on_device = device.allocate(total_bytes);
}

template <class Visit>
void staging_buffers::for_each_array(const batch& shots, bool are_inputs, Visit visit) const {
    for (const staged_field& staged : d_fields)
        if (uint8_t* array = array_of(shots, *staged.row);
            array != nullptr && staged.row->is_input() == are_inputs)
            visit(staged, array, shots.num_shots * staged.bytes_per_shot);
}

/// Copies the batch's inputs to pinned memory.
void staging_buffers::gather(const batch& shots, const copier& copy) const {
    for_each_array(shots, true, [&](const staged_field& staged, uint8_t* array, size_t bytes) {
        copy(d_pinned.host() + staged.offset, array, bytes);
    });
}

void staging_buffers::decode(const batch& shots, gpu::queue& queue, worker& decoder) const {
    batch on_device = shots;
    for (const staged_field& staged : d_fields)
        if (array_of(shots, *staged.row) != nullptr)
            set_array(on_device, *staged.row, d_on_device.get() + staged.offset);
    for_each_array(on_device, true, [&](const staged_field& staged, uint8_t* array, size_t bytes) {
        queue.copy(array, d_pinned.host() + staged.offset, bytes);
    });
    decoder.enqueue(queue, on_device);
    for_each_array(on_device, false, [&](const staged_field& staged, uint8_t* array, size_t bytes) {
        queue.copy(d_pinned.host() + staged.offset, array, bytes);
    });
}

/// Copies the outputs from pinned memory to the batch.
void staging_buffers::scatter(const batch& shots, const copier& copy) const {
    for_each_array(shots, false, [&](const staged_field& staged, uint8_t* array, size_t bytes) {
        copy(array, d_pinned.host() + staged.offset, bytes);
    });
}

std::unique_ptr<worker> make_staged_worker(const prepared& decoder, const field_set& staged,
                                           size_t max_shots) {
    return std::make_unique<staged_worker>(decoder, staged, max_shots);
}

} // namespace gr::qec::decode
