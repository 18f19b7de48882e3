/// \file
/// \brief The rate_probe block, which measures a stream's throughput.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of rate_probe::make().
struct rate_probe_options {
    /// The time over which each rate is measured and then published, in seconds.
    double period = 0.5;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief A sink that counts items once the work that produces them has finished.
 *
 * Its methods are safe to call while the flowgraph runs.
 *
 * \li Input: items of `itemsize` bytes.
 * \li Message output "rate": after each period, a dictionary of `rate_now` and `rate_avg`, in items
 *     per second.
 */
class QEC_API rate_probe : virtual public placed_block {
public:
    using sptr = std::shared_ptr<rate_probe>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an item, in bytes.
     * \param options The period, and where the block runs.
     * \throws std::invalid_argument if `itemsize` is not from 1 to 2^30, or the period is not
     *     finite and above 0.
     */
    static sptr make(size_t itemsize, const rate_probe_options& options = {});

    /// \brief Returns the number of items counted in this run.
    virtual uint64_t num_items() const = 0;
    /*!
     * \brief Returns the items per second in the last complete period, or 0 if no item has arrived
     * for longer than a period.
     */
    virtual double rate() const = 0;
    /// \brief Returns the items per second from the start of the run to the latest item.
    virtual double average_rate() const = 0;
};

} // namespace gr::qec
