#pragma once

#include <gnuradio/qec/kernels/number_type.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

struct arithmetic_options {
    /// The numbers in an item.
    size_t vlen = 1;
    stream_options stream;
};

} // namespace gr::qec
