// The memory of one batch, on the host or on a GPU. Raw rows are what a source reads in place of
// shots, such as measurements, if it makes the shots on a device.

#pragma once

#include "gpu/host_memory.h"
#include "pipeline/input_file.h"
#include "util/portable.h"

#include <array>

namespace gr::qec::pipeline {

/// The arrays that a batch may have. The first two are a source's raw rows.
enum batch_array { raw_first, raw_second, detectors, truth, predictions, statuses, gaps };
/// The bytes in a row of each array, which is 0 for one that is not needed.
using batch_sizes = std::array<size_t, gaps + 1>;

/// One allocation that holds all arrays of a batch.
class batch_memory {
public:
    /// Allocates on `owner`. Memory on the host is pinned if `reader` is a GPU.
    batch_memory(gpu::device& owner, gpu::device& reader, const batch_sizes& sizes, size_t capacity)
        : d_sizes(sizes) {
        constexpr size_t alignment = 256;
        size_t bytes = 0;
        for (size_t array = 0; array < sizes.size(); ++array) {
            d_offsets.at(array) = bytes;
            bytes += util::round_up(capacity * sizes.at(array), alignment);
        }
        bytes = std::max(bytes, alignment);
        d_memory = owner.allocate(bytes);
        if (!owner.is_cuda())
            d_pinned = reader.pin(d_memory, bytes);
    }

    /// Returns the array, or null if its rows have no bytes.
    uint8_t* operator[](batch_array array) const {
        return d_sizes.at(array) == 0 ? nullptr : d_memory.get() + d_offsets.at(array);
    }
    row_pair raw() const { return {(*this)[raw_first], (*this)[raw_second]}; }
    row_pair shots() const { return {(*this)[detectors], (*this)[truth]}; }

    /// Enqueues a copy of the first rows of those arrays from another batch's memory.
    void copy_from(const batch_memory& other, std::initializer_list<batch_array> arrays,
                   size_t num_shots, gpu::queue& queue) const {
        for (const batch_array array : arrays)
            queue.copy((*this)[array], other[array], num_shots * d_sizes.at(array));
    }

private:
    batch_sizes d_sizes;
    batch_sizes d_offsets{};
    gpu::memory d_memory;
    gpu::memory d_pinned;
};

} // namespace gr::qec::pipeline
