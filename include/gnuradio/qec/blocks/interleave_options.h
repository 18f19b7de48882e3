#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

struct interleave_options {
    /// The items in a stream's turn.
    size_t blocksize = 1;
    stream_options stream;
};

} // namespace gr::qec
