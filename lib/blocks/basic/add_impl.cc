// Implements the add block, which sums any number of input streams, number by number. The work is
// done by combining_block, which it shares with bitwise_xor.

#include "blocks/basic/arithmetic_itemsize.h"
#include "blocks/basic/combining_block.h"

#include <gnuradio/qec/blocks/add.h>

namespace gr::qec {

add::sptr add::make(number_type type, const arithmetic_options& options) {
    return gnuradio::make_block_sptr<combining_block<add>>(
        "add", type, arithmetic_itemsize(type, options), options.stream);
}

} // namespace gr::qec
