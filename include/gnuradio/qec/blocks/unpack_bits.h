/// \file
/// \brief The unpack_bits block, which unpacks Stim's b8 format into one byte for each bit.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Unpacks each bit of an item into a byte, which is the reverse of pack_bits.
 *
 * \li Input: items of `num_bits` bits, packed as in Stim's b8 format.
 * \li Output: items of `num_bits` bytes, each 0 or 1.
 */
class QEC_API unpack_bits : virtual public placed_block {
public:
    using sptr = std::shared_ptr<unpack_bits>;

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
