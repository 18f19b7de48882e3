/// \file
/// \brief The copy block, which passes a stream on unchanged.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Copies its input. It is never needed just to make a connection work.
 *
 * \li Input: items of `itemsize` bytes.
 * \li Output: the same items.
 */
class QEC_API copy : virtual public placed_block {
public:
    using sptr = std::shared_ptr<copy>;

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
