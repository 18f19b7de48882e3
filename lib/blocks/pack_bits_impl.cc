// Implements the pack_bits block, which turns one byte for each bit into packed bits (Stim's b8).
// The work is done by bit_packing_block, which it shares with unpack_bits.

#include "blocks/bit_packing_block.h"
#include "blocks/ports.h"
#include "kernels/bit_packing.h"

#include <gnuradio/qec/blocks/pack_bits.h>

namespace gr::qec {

pack_bits::sptr pack_bits::make(size_t num_bits, const stream_options& options) {
    return gnuradio::make_block_sptr<bit_packing_block<pack_bits, kernels::pack_body>>(
        "pack_bits", num_bits, checked_size("num_bits", num_bits), packed_itemsize(num_bits),
        options);
}

} // namespace gr::qec
