#include "decode/run/staging.h"

namespace gr::qec::decode {
namespace {

batch_arrays arrays_of(const batch& shots) {
    return {const_cast<uint8_t*>(shots.detectors), shots.observables, shots.status,
            reinterpret_cast<uint8_t*>(shots.weight), reinterpret_cast<uint8_t*>(shots.iterations)};
}

/// The same batch, with each array that it has at `place(index, array)`.
template <class Place>
batch moved(batch shots, Place place) {
    batch_arrays arrays = arrays_of(shots);
    for (size_t at = 0; at < arrays.size(); ++at)
        if (arrays[at] != nullptr)
            arrays[at] = place(at, arrays[at]);
    shots.detectors = arrays[0];
    shots.observables = arrays[1];
    shots.status = arrays[2];
    shots.weight = reinterpret_cast<double*>(arrays[3]);
    shots.iterations = reinterpret_cast<uint32_t*>(arrays[4]);
    return shots;
}

template <class Body>
void for_outputs(const batch& shots, Body body) {
    const batch_arrays arrays = arrays_of(shots);
    for (size_t at = 1; at < arrays.size(); ++at)
        if (arrays[at] != nullptr)
            body(at, arrays[at]);
}

class staged_worker final : public worker {
public:
    staged_worker(const plan& plan, gpu::device& device, const shot_sizes& sizes, size_t most_shots)
        : d_worker(plan.make_worker(most_shots)), d_stage(device, sizes, most_shots),
          d_queue(device.make_queue()) {}

    size_t most_shots() const override { return d_worker->most_shots(); }

    void enqueue(gpu::queue& queue, const batch& shots) override {
        const auto copy = [&](void* to, const void* from, size_t bytes) {
            queue.copy(to, from, bytes);
        };
        d_stage.gather(shots, copy);
        if (queue.owner().is_cuda()) {
            d_queue->wait(queue.record());
            d_stage.decode(shots, *d_queue, *d_worker);
            queue.wait(d_queue->record());
        } else {
            // A GPU's queue cannot wait for the host's, so that one's thread drives it.
            queue.run([this, shots] {
                d_stage.decode(shots, *d_queue, *d_worker);
                d_queue->finish();
            });
        }
        d_stage.scatter(shots, copy);
    }

private:
    const std::unique_ptr<worker> d_worker;
    const batch_stage d_stage;
    const std::unique_ptr<gpu::queue> d_queue;
};

} // namespace

shot_sizes sizes_of(const model& model) {
    return {model.detector_bytes(), model.observable_bytes(), sizeof(shot_status), sizeof(double),
            sizeof(uint32_t)};
}

batch part_of(const batch& all, const shot_sizes& sizes, size_t first, size_t count) {
    batch part = moved(all, [&](size_t at, uint8_t* array) { return array + first * sizes[at]; });
    part.num_shots = count;
    return part;
}

batch_stage::batch_stage(gpu::device& device, const shot_sizes& sizes, size_t most_shots)
    : d_sizes(sizes) {
    constexpr size_t alignment = 256;
    for (size_t at = 0; at < sizes.size(); ++at)
        d_offsets[at + 1] = d_offsets[at] + util::round_up(most_shots * sizes[at], alignment);
    d_pinned = gpu::shared_region(d_offsets.back());
    d_pinned.seen_by(device);
    d_on_device = device.allocate(d_offsets.back());
}

void batch_stage::gather(const batch& shots, const copier& copy) const {
    copy(d_pinned.host(), shots.detectors, shots.num_shots * d_sizes[0]);
}

void batch_stage::decode(const batch& shots, gpu::queue& queue, worker& with) const {
    queue.copy(d_on_device.get(), d_pinned.host(), shots.num_shots * d_sizes[0]);
    const batch staged =
        moved(shots, [&](size_t at, uint8_t*) { return d_on_device.get() + d_offsets[at]; });
    with.enqueue(queue, staged);
    for_outputs(staged, [&](size_t at, const uint8_t* array) {
        queue.copy(d_pinned.host() + d_offsets[at], array, shots.num_shots * d_sizes[at]);
    });
}

void batch_stage::scatter(const batch& shots, const copier& copy) const {
    for_outputs(shots, [&](size_t at, uint8_t* array) {
        copy(array, d_pinned.host() + d_offsets[at], shots.num_shots * d_sizes[at]);
    });
}

std::unique_ptr<worker> make_staged_worker(const plan& plan, gpu::device& device,
                                           const shot_sizes& sizes, size_t most_shots) {
    return std::make_unique<staged_worker>(plan, device, sizes, most_shots);
}

} // namespace gr::qec::decode
