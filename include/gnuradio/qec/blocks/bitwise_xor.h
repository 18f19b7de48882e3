/// \file
/// \brief The bitwise_xor block, which takes the XOR of streams.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Takes the bitwise XOR of any number of input streams.
 *
 * \li Inputs: one or more, with items of `itemsize` bytes.
 * \li Output: their XOR, in items of the same size.
 */
class QEC_API bitwise_xor : virtual public placed_block {
public:
    using sptr = std::shared_ptr<bitwise_xor>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an item, in bytes.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if `itemsize` is not from 1 to 2^30.
     */
    static sptr make(size_t itemsize, const stream_options& options = {});
};

} // namespace gr::qec
