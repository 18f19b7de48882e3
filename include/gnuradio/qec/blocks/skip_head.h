/// \file
/// \brief The skip_head block, which drops the start of a stream.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Drops the first `num_items` items after each start, and copies the rest.
 *
 * Stream tags move with their items.
 *
 * \li Input: items of `itemsize` bytes.
 * \li Output: all but the first `num_items` of them.
 */
class QEC_API skip_head : virtual public placed_block {
public:
    using sptr = std::shared_ptr<skip_head>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an item, in bytes.
     * \param num_items The number of items to drop.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if `itemsize` is not from 1 to 2^30.
     */
    static sptr make(size_t itemsize, uint64_t num_items, const stream_options& options = {});
};

} // namespace gr::qec
