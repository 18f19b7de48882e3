/// \file
/// \brief The options that the interleave and deinterleave blocks share.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of interleave::make() and deinterleave::make().
struct interleave_options {
    /// The number of consecutive items that belong to one stream before the next has its turn.
    size_t blocksize = 1;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

} // namespace gr::qec
