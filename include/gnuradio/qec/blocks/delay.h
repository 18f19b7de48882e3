/// \file
/// \brief The delay block, which puts zeros before a stream.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Outputs `num_items` items of zeros, and then all its input.
 *
 * The zeros are output again in each run, and after unlock(). Stream tags move with their items.
 *
 * \li Input: items of `itemsize` bytes.
 * \li Output: the zeros, and then the same items.
 */
class QEC_API delay : virtual public placed_block {
public:
    using sptr = std::shared_ptr<delay>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an item, in bytes.
     * \param num_items The delay, in items. It may be 0.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if `itemsize` is not from 1 to 2^30, or `num_items` exceeds
     *     2^28.
     */
    static sptr make(size_t itemsize, size_t num_items, const stream_options& options = {});
};

} // namespace gr::qec
