// Implements the bitwise_xor block, which outputs the XOR of any number of input streams. The work
// is done by combining_block, which it shares with add and which here treats an item as bytes.

#include "blocks/basic/combining_block.h"

#include <gnuradio/qec/blocks/bitwise_xor.h>

namespace gr::qec {

bitwise_xor::sptr bitwise_xor::make(size_t itemsize, const stream_options& options) {
    return gnuradio::make_block_sptr<combining_block<bitwise_xor>>("bitwise_xor", number_type::int8,
                                                                   itemsize, options);
}

} // namespace gr::qec
