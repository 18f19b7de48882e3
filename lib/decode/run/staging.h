#pragma once

#include "decode/api/decoder.h"

#include <array>

namespace gr::qec::decode {

/// A batch's detectors and then its outputs, as bytes.
using batch_arrays = std::array<uint8_t*, 5>;
/// The bytes of one shot in each of them.
using shot_sizes = std::array<size_t, batch_arrays().size()>;

shot_sizes sizes_of(const model& model);

/// Of that many shots, from `first` on.
batch part_of(const batch& all, const shot_sizes& sizes, size_t first, size_t count);

/// Takes batches that a device cannot reach to it and back, through pinned memory.
class batch_stage {
public:
    using copier = std::function<void(void* to, const void* from, size_t bytes)>;

    batch_stage(gpu::device& device, const shot_sizes& sizes, size_t most_shots);

    /// In this order, each once the last has finished. `copy` reaches the batch's own memory.
    void gather(const batch& shots, const copier& copy) const;
    void decode(const batch& shots, gpu::queue& queue, worker& with) const;
    void scatter(const batch& shots, const copier& copy) const;

private:
    const shot_sizes d_sizes;
    /// Where each array begins, and where the last ends.
    std::array<size_t, shot_sizes().size() + 1> d_offsets{};
    gpu::shared_region d_pinned{nullptr, 0};
    gpu::memory d_on_device;
};

/// A worker on `device`, for batches and queues of another device.
std::unique_ptr<worker> make_staged_worker(const plan& plan, gpu::device& device,
                                           const shot_sizes& sizes, size_t most_shots);

} // namespace gr::qec::decode
