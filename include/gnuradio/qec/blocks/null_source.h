/// \file
/// \brief The null_source block, which outputs zeros.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Outputs zeros without end.
 *
 * \li Output: items of `itemsize` zero bytes.
 */
class QEC_API null_source : virtual public placed_block {
public:
    using sptr = std::shared_ptr<null_source>;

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
