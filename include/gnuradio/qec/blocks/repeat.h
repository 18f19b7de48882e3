/// \file
/// \brief The repeat block, which outputs each item several times.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Outputs each item `count` times in a row.
 *
 * A stream tag goes to the first copy of its item.
 *
 * \li Input: items of `itemsize` bytes.
 * \li Output: `count` copies of each.
 */
class QEC_API repeat : virtual public placed_block {
public:
    using sptr = std::shared_ptr<repeat>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an item, in bytes.
     * \param count The number of copies of each item.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if either number is 0, or their product is above 2^30.
     */
    static sptr make(size_t itemsize, size_t count, const stream_options& options = {});
};

} // namespace gr::qec
