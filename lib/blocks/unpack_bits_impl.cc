// Implements the unpack_bits block, which turns packed bits (Stim's b8) into one byte for each bit.
// The work is done by bit_packing_block, which it shares with pack_bits.

#include "blocks/bit_packing_block.h"
#include "blocks/ports.h"
#include "kernels/bit_packing.h"

#include <gnuradio/qec/blocks/unpack_bits.h>

namespace gr::qec {

unpack_bits::sptr unpack_bits::make(size_t num_bits, const stream_options& options) {
    return gnuradio::make_block_sptr<bit_packing_block<unpack_bits, kernels::unpack_body>>(
        "unpack_bits", num_bits, packed_itemsize(num_bits), checked_size("num_bits", num_bits),
        options);
}

} // namespace gr::qec
