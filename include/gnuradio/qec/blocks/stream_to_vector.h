/// \file
/// \brief The stream_to_vector block, which joins items into larger ones.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Joins every `vlen` items into one. An incomplete group at the end is left out.
 *
 * \li Input: items of `itemsize` bytes.
 * \li Output: items of `itemsize * vlen` bytes.
 */
class QEC_API stream_to_vector : virtual public placed_block {
public:
    using sptr = std::shared_ptr<stream_to_vector>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an input item, in bytes.
     * \param vlen The number of input items in an output item.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if `itemsize * vlen` is not from 1 to 2^30.
     */
    static sptr make(size_t itemsize, size_t vlen, const stream_options& options = {});
};

} // namespace gr::qec
