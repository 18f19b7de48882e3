// The implementation that the pack_bits and unpack_bits blocks share.

#pragma once

#include "blocks/ports.h"
#include "gpu/for_each.h"
#include "util/bits.h"

#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {

/// A block that converts between packed bits and one byte for each bit. `Interface` is the public
/// class that it implements. `Body` is the kernel body that gives the direction, and it is called
/// once for each byte of the packed side.
template <class Interface, class Body>
class bit_packing_block final : public Interface, public gpu_sync_block {
public:
    /// An item has `num_bits` bits, which take `in_bytes` at the input and `out_bytes` at the
    /// output.
    bit_packing_block(const char* name, size_t num_bits, int in_bytes, int out_bytes,
                      const stream_options& options)
        : gr::block(name, ports_of(in_bytes), ports_of(out_bytes)), gpu_sync_block(options),
          d_num_bits(num_bits) {}

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        // On the host back end, fewer packed bytes than this are not worth another thread.
        constexpr size_t bytes_per_host_task = 1 << 17;
        gpu::enqueue_each(queue(), num_items * util::packed_bytes(d_num_bits),
                          Body{static_cast<const uint8_t*>(inputs[0]),
                               static_cast<uint8_t*>(outputs[0]), d_num_bits},
                          bytes_per_host_task);
        return num_items;
    }

    const size_t d_num_bits;
};

} // namespace gr::qec
