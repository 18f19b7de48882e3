// Enqueues strided copies of rows. A CUDA queue gets the kernels of row_copy.cu, and a host queue
// calls memcpy for each row.

#include "kernels/row_copy.h"

#include <cstring>

namespace gr::qec::kernels {
namespace {

/// Copies the rows on the calling thread. `KnownBytes` is the size of a row, or 0 if that is known
/// only at run time. With a constant size, a short row is one load and one store.
template <size_t KnownBytes>
void copy_rows(const row_copy rows) {
    for (size_t row = 0; row < rows.num_rows; ++row)
        std::memcpy(static_cast<uint8_t*>(rows.to) + row * rows.to_stride,
                    static_cast<const uint8_t*>(rows.from) + row * rows.from_stride,
                    KnownBytes != 0 ? KnownBytes : rows.row_bytes);
}

} // namespace

void enqueue(gpu::queue& queue, const row_copy& rows) {
    if constexpr (util::with_cuda)
        if (queue.owner().is_cuda())
            return launch(queue, rows);
    const size_t bytes = rows.row_bytes;
    auto* const copy = bytes == 1   ? copy_rows<1>
                       : bytes == 4 ? copy_rows<4>
                       : bytes == 8 ? copy_rows<8>
                                    : copy_rows<0>;
    queue.run([=] { copy(rows); });
}

} // namespace gr::qec::kernels
