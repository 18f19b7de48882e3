/// \file
/// \brief The vector_to_stream block, which splits items into smaller ones.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Splits each item into `vlen` items.
 *
 * \li Input: items of `itemsize * vlen` bytes.
 * \li Output: items of `itemsize` bytes.
 */
class QEC_API vector_to_stream : virtual public placed_block {
public:
    using sptr = std::shared_ptr<vector_to_stream>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an output item, in bytes.
     * \param vlen The number of output items in an input item.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if `itemsize * vlen` is not from 1 to 2^30.
     */
    static sptr make(size_t itemsize, size_t vlen, const stream_options& options = {});
};

} // namespace gr::qec
