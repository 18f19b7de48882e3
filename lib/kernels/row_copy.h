// Strided copies within one device's memory, as cudaMemcpy2D makes them, on either back end.

#pragma once

#include "gpu/device.h"
#include "util/portable.h"

namespace gr::qec::kernels {

/// A job that copies `num_rows` rows of `row_bytes` bytes. A stride is the distance in bytes from
/// the start of one row to the start of the next. Source and destination must not overlap.
struct row_copy {
    void* to;
    size_t to_stride;
    const void* from;
    size_t from_stride;
    size_t row_bytes;
    size_t num_rows;
};

/// Enqueues the copy on a queue of either back end.
QEC_API void enqueue(gpu::queue& queue, const row_copy& rows);
/// Launches the copy on a CUDA queue. Only enqueue() calls this.
void launch(gpu::queue& queue, const row_copy& rows);

/// Enqueues a copy of contiguous bytes within the queue's device.
inline void enqueue_copy(gpu::queue& queue, void* to, const void* from, size_t bytes) {
    enqueue(queue, row_copy{to, 0, from, 0, bytes, 1});
}

} // namespace gr::qec::kernels
