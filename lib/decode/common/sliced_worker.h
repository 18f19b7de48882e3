#pragma once

// A shot's marginals or errors can take megabytes, so a stage that needs scratch memory for them
// decodes a large batch in slices, one after another.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// The shots in a slice, if each takes that much scratch memory. A worker's scratch is at most
/// 128 MiB, unless that would leave some of the device's processors without a shot.
inline size_t slice_capacity(size_t bytes_per_shot, const gpu::device& device) {
    constexpr size_t max_scratch_bytes = size_t{128} << 20;
    return std::max<size_t>(max_scratch_bytes / bytes_per_shot, device.properties().num_processors);
}

/// The base of a worker that takes at most `capacity` shots at a time.
class sliced_worker : public worker {
public:
    void enqueue(gpu::queue& queue, const batch& shots) final {
        for (size_t first = 0; first < shots.num_shots; first += d_capacity)
            enqueue_slice(queue, shots, first, std::min(d_capacity, shots.num_shots - first));
    }

protected:
    explicit sliced_worker(size_t capacity) : d_capacity(std::max<size_t>(capacity, 1)) {}

    const size_t d_capacity;

private:
    /// Enqueues the decoding of the `count` shots of `whole` from `first` on.
    virtual void enqueue_slice(gpu::queue& queue, const batch& whole, size_t first,
                               size_t count) = 0;
};

} // namespace gr::qec::decode
