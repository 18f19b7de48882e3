// Allocates a ring in CUDA-Q's layout, in host memory that a GPU can map.

#pragma once

#include "gpu/host_memory.h"
#include "util/portable.h"

#include <gnuradio/qec/ring/detail/slot_port.h>

namespace gr::qec::ring {

/// Owns the memory of such a ring. It holds, in this order, the flags of the RX (request) slots,
/// the flags of the TX (reply) slots, the lengths of the requests, the RX slots and the TX slots.
class slot_ring {
public:
    explicit slot_ring(const detail::geometry& shape)
        : d_shape(shape),
          d_flag_bytes(util::round_up<size_t>(shape.num_slots * sizeof(uint64_t), 128)),
          d_data_bytes(size_t{shape.num_slots} * shape.buffer_bytes()),
          d_region(3 * d_flag_bytes + 2 * d_data_bytes) {}

    /// Returns the ring at the addresses by which `reader` reaches it. For a GPU, this pins it.
    detail::slots_view seen_by(gpu::device& reader) {
        uint8_t* flags = d_region.seen_by(reader);
        uint8_t* data = flags + 3 * d_flag_bytes;
        return {.shape = d_shape,
                .rx_flags = reinterpret_cast<uint64_t*>(flags),
                .tx_flags = reinterpret_cast<uint64_t*>(flags + d_flag_bytes),
                .rx_data = data,
                .tx_data = data + d_data_bytes,
                .rx_stride = d_shape.buffer_bytes(),
                .tx_stride = d_shape.buffer_bytes(),
                .lengths = reinterpret_cast<uint32_t*>(flags + 2 * d_flag_bytes)};
    }

private:
    detail::geometry d_shape;
    /// The padded size of each array of flags or lengths.
    size_t d_flag_bytes;
    /// The size of the slots of one direction.
    size_t d_data_bytes;
    gpu::shared_region d_region;
};

} // namespace gr::qec::ring
