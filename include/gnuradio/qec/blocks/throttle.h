/// \file
/// \brief The throttle block, which limits a stream's rate.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Copies its input no faster than a given rate.
 *
 * After a stall, it catches up by at most a tenth of a second's worth of items.
 *
 * \li Input: items of `itemsize` bytes.
 * \li Output: the same items.
 * \li Message input "rate": a number for set_rate(), or a pair that ends in one.
 */
class QEC_API throttle : virtual public placed_block {
public:
    using sptr = std::shared_ptr<throttle>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an item, in bytes.
     * \param items_per_second The highest average rate.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if `itemsize` is not from 1 to 2^30, or the rate is not finite
     *     and above 0.
     */
    static sptr make(size_t itemsize, double items_per_second, const stream_options& options = {});

    /*!
     * \brief Changes the rate. It is safe to call while the flowgraph runs.
     *
     * \param items_per_second The new rate.
     * \throws std::invalid_argument if the rate is not finite and above 0.
     */
    virtual void set_rate(double items_per_second) = 0;
};

} // namespace gr::qec
