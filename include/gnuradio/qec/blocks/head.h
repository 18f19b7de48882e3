/// \file
/// \brief The head block, which cuts a stream short.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Copies the first `num_items` items, and then ends.
 *
 * The count is kept when the flowgraph restarts, until reset() is called.
 *
 * \li Input: items of `itemsize` bytes.
 * \li Output: the first `num_items` of them.
 */
class QEC_API head : virtual public placed_block {
public:
    using sptr = std::shared_ptr<head>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an item, in bytes.
     * \param num_items The number of items to copy.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if `itemsize` is not from 1 to 2^30.
     */
    static sptr make(size_t itemsize, uint64_t num_items, const stream_options& options = {});

    /// \brief Sets the count back to 0, so that the block copies another `num_items` items.
    virtual void reset() = 0;
};

} // namespace gr::qec
