/// \file
/// \brief The options that the add and multiply_const blocks share.

#pragma once

#include <gnuradio/qec/kernels/number_type.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of add::make() and multiply_const::make().
struct arithmetic_options {
    /// The count of numbers in an item.
    size_t vlen = 1;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

} // namespace gr::qec
