// Implements parity_map, which multiplies packed bit rows by a sparse binary matrix and adds a
// constant row. This file uploads the matrix and has the host's loop. The CUDA kernel is in
// parity_map.cu.

#include "kernels/parity_map.h"

#include "util/thread_pool.h"

namespace gr::qec::kernels {

parity_map::parity_map(gpu::device& device, const util::csr_matrix& matrix,
                       const std::vector<uint32_t>& inverted_rows, size_t num_first_bits,
                       size_t num_second_bits)
    : d_arena(device) {
    std::vector<uint8_t> offset(util::item_bytes(matrix.size()));
    for (const uint32_t row : inverted_rows)
        util::flip_bit(offset.data(), row);
    d_view = {.rows = d_arena.upload(matrix),
              .offset = d_arena.upload(offset),
              .num_rows = static_cast<uint32_t>(matrix.size()),
              .num_first_bits = static_cast<uint32_t>(num_first_bits),
              .first_bytes = static_cast<uint32_t>(util::item_bytes(num_first_bits)),
              .second_bytes = static_cast<uint32_t>(util::item_bytes(num_second_bits)),
              .out_bytes = static_cast<uint32_t>(offset.size())};
}

void parity_map::enqueue(gpu::queue& queue, const parity_batch& batch) const {
    if constexpr (util::with_cuda)
        if (queue.owner().is_cuda())
            return launch_parity_map(queue, d_view, batch);
    queue.run([map = d_view, batch] {
        constexpr size_t min_items_per_thread = 1024;
        util::parallel_for(batch.num_items, min_items_per_thread, util::num_cores(),
                           [&](size_t, size_t item) {
                               for (uint32_t byte = 0; byte < map.out_bytes; ++byte)
                                   map_byte(map, batch, item, byte);
                           });
    });
}

} // namespace gr::qec::kernels
