// The CUDA kernels for strided copies of rows. They move the widest words that the pointers, the
// strides and the size of a row are all aligned to.

#include "kernels/row_copy.h"

#include "gpu/cuda/launch.cuh"

namespace gr::qec::kernels {
namespace {

/// Launches a copy in which each thread moves one `Word`. A single row needs no division.
template <class Word>
void launch_words(gpu::queue& queue, const row_copy& rows) {
    auto* to = static_cast<Word*>(rows.to);
    const auto* from = static_cast<const Word*>(rows.from);
    const size_t width = rows.row_bytes / sizeof(Word);
    if (rows.num_rows == 1)
        return gpu::for_each(queue, width, [=] __device__(size_t at) { to[at] = from[at]; });
    const size_t to_stride = rows.to_stride / sizeof(Word);
    const size_t from_stride = rows.from_stride / sizeof(Word);
    gpu::for_each(queue, width * rows.num_rows, [=] __device__(size_t at) {
        to[at / width * to_stride + at % width] = from[at / width * from_stride + at % width];
    });
}

} // namespace

void launch(gpu::queue& queue, const row_copy& rows) {
    const size_t low_bits = reinterpret_cast<uintptr_t>(rows.to) |
                            reinterpret_cast<uintptr_t>(rows.from) | rows.to_stride |
                            rows.from_stride | rows.row_bytes;
    // The driver's copy takes longer to start than a kernel, but is faster on unaligned bytes.
    constexpr size_t max_unaligned_bytes = 1 << 20;
    if (low_bits % 16 == 0)
        launch_words<uint4>(queue, rows);
    else if (rows.num_rows == 1 && rows.row_bytes > max_unaligned_bytes)
        queue.copy(rows.to, rows.from, rows.row_bytes);
    else if (low_bits % 4 == 0)
        launch_words<uint32_t>(queue, rows);
    else
        launch_words<uint8_t>(queue, rows);
}

} // namespace gr::qec::kernels
