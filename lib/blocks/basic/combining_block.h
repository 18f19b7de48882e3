// The implementation that the add and bitwise_xor blocks share.

#pragma once

#include "blocks/ports.h"
#include "kernels/arithmetic.h"

#include <gnuradio/qec/blocks/bitwise_xor.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <type_traits>

namespace gr::qec {

/// A block that combines any number of inputs into one output, number by number. `Interface` is the
/// public class that it implements: bitwise_xor takes the XOR, and add takes the sum.
template <class Interface>
class combining_block final : public Interface, public gpu_sync_block {
public:
    /// `name` is the block's name in GNU Radio. Each item has `itemsize` bytes, which hold numbers
    /// of `type`.
    combining_block(const char* name, number_type type, size_t itemsize,
                    const stream_options& options)
        : gr::block(name, ports_of(itemsize, 1, -1), ports_of(itemsize)), gpu_sync_block(options),
          d_type(type), d_vlen(itemsize / kernels::bytes_of(type)) {}

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        kernels::enqueue(queue(),
                         kernels::combination{d_type, std::is_same_v<Interface, bitwise_xor>,
                                              inputs, outputs[0], num_items * d_vlen});
        return num_items;
    }

    const number_type d_type;
    /// The count of numbers in an item.
    const size_t d_vlen;
};

} // namespace gr::qec
