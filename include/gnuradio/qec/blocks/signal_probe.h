/// \file
/// \brief The signal_probe block, which shows a stream's latest item.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief A sink that keeps the latest item. Only that item of each batch leaves the device.
 *
 * \li Input: items of `itemsize` bytes.
 */
class QEC_API signal_probe : virtual public placed_block {
public:
    using sptr = std::shared_ptr<signal_probe>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an item, in bytes.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if `itemsize` is not from 1 to 2^30.
     */
    static sptr make(size_t itemsize, const stream_options& options = {});

    /// \brief Returns the latest item's bytes, or zeros before the first. Any thread may call it.
    virtual std::vector<uint8_t> level() const = 0;
};

} // namespace gr::qec
