/// \file
/// \brief The pack_bits block, which packs one byte for each bit into Stim's b8 format.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Packs items that have a byte for each bit, with the first bit lowest.
 *
 * \li Input: items of `num_bits` bytes. Any byte other than 0 is a 1.
 * \li Output: items of `num_bits` bits, packed as in Stim's b8 format.
 */
class QEC_API pack_bits : virtual public placed_block {
public:
    using sptr = std::shared_ptr<pack_bits>;

    /*!
     * \brief Makes the block.
     *
     * \param num_bits The number of bits in an item.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if `num_bits` is not from 1 to 2^30.
     */
    static sptr make(size_t num_bits, const stream_options& options = {});
};

} // namespace gr::qec
