// Implements the vector_to_stream block, which splits each item into `vlen` items. The bytes do not
// change, so the work is a copy by resizing_block, which it shares with stream_to_vector.

#include "blocks/basic/resizing_block.h"
#include "blocks/ports.h"

#include <gnuradio/qec/blocks/vector_to_stream.h>

namespace gr::qec {

vector_to_stream::sptr vector_to_stream::make(size_t itemsize, size_t vlen,
                                              const stream_options& options) {
    const int bytes = checked_size("itemsize", itemsize);
    return gnuradio::make_block_sptr<resizing_block<vector_to_stream>>(
        "vector_to_stream", checked_size("vlen", vlen, bytes), bytes, options);
}

} // namespace gr::qec
