#pragma once

#include "gpu/device.h"
#include "util/portable.h"

namespace gr::qec::kernels {

/// Rows of `row_bytes`, which lie a stride apart on either side.
struct row_copy {
    void* to;
    size_t to_stride;
    const void* from;
    size_t from_stride;
    size_t row_bytes;
    size_t num_rows;
};

QEC_API void enqueue(gpu::queue& queue, const row_copy& rows);
void launch(gpu::queue& queue, const row_copy& rows);

/// Copies within a device.
inline void enqueue_copy(gpu::queue& queue, void* to, const void* from, size_t bytes) {
    enqueue(queue, row_copy{to, 0, from, 0, bytes, 1});
}

} // namespace gr::qec::kernels
