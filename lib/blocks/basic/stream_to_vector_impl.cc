// Implements the stream_to_vector block, which joins every `vlen` items into one. The bytes do not
// change, so the work is a copy by resizing_block, which it shares with vector_to_stream.

#include "blocks/basic/resizing_block.h"
#include "blocks/ports.h"

#include <gnuradio/qec/blocks/stream_to_vector.h>

namespace gr::qec {

stream_to_vector::sptr stream_to_vector::make(size_t itemsize, size_t vlen,
                                              const stream_options& options) {
    const int bytes = checked_size("itemsize", itemsize);
    return gnuradio::make_block_sptr<resizing_block<stream_to_vector>>(
        "stream_to_vector", bytes, checked_size("vlen", vlen, bytes), options);
}

} // namespace gr::qec
