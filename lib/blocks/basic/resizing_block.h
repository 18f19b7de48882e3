// The implementation that the stream_to_vector and vector_to_stream blocks share.

#pragma once

#include "blocks/ports.h"
#include "kernels/row_copy.h"
#include "stream/fixed_rate.h"

#include <gnuradio/qec/stream/gpu_block.h>

#include <algorithm>

namespace gr::qec {

/// A block that copies a stream's bytes unchanged into items of another size. `Interface` is the
/// public class that it implements.
template <class Interface>
class resizing_block final : public Interface, public gpu_sync_block {
public:
    /// `in_bytes` and `out_bytes` are the item sizes. One must be a multiple of the other.
    resizing_block(const char* name, int in_bytes, int out_bytes, const stream_options& options)
        : gr::block(name, ports_of(in_bytes), ports_of(out_bytes)), gpu_sync_block(options),
          d_out_bytes(out_bytes) {
        const int smaller_bytes = std::min(in_bytes, out_bytes);
        stream::set_rates(*this, in_bytes / smaller_bytes, out_bytes / smaller_bytes);
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        kernels::enqueue_copy(queue(), outputs[0], inputs[0], num_items * d_out_bytes);
        return num_items;
    }

    const size_t d_out_bytes;
};

} // namespace gr::qec
