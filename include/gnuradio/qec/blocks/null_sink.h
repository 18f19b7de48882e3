/// \file
/// \brief The null_sink block, which discards streams.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Discards any number of inputs, each at its own rate, until one of them ends.
 *
 * \li Inputs: one or more, with items of `itemsize` bytes.
 */
class QEC_API null_sink : virtual public placed_block {
public:
    using sptr = std::shared_ptr<null_sink>;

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
