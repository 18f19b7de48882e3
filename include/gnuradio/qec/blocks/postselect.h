/// \file
/// \brief The postselect block, which discards shots by their gaps or by their detectors.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

#include <cstdint>
#include <vector>

namespace gr::qec {

/// \brief The options of postselect::make(), which say which shots are discarded.
struct postselect_options {
    /// Without a mask, a shot is discarded if its gap is less than this, in nats.
    double min_gap = 0;
    /// If it is not empty, a shot is discarded if it has any of these packed bits.
    std::vector<uint8_t> mask;
};

/*!
 * \brief Passes on several streams of the same shots, without the shots that it discards.
 *
 * It runs on the CPU, and ends when any input ends. Stream tags are not propagated.
 *
 * \li Input 0: a decoder's gap, or with a mask, as many bytes as that has.
 * \li Inputs from 1 on: the streams to filter.
 * \li Outputs: the kept shots of each of those streams.
 * \li Message input "min_gap": a number for set_min_gap(), or a pair that ends in one.
 */
class QEC_API postselect : virtual public gr::block {
public:
    using sptr = std::shared_ptr<postselect>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsizes The bytes in an item of each stream to filter.
     * \param options Which shots are discarded.
     * \throws std::invalid_argument if there is no stream, if `min_gap` is negative or not a
     *     number, or if it is given with a mask.
     */
    static sptr make(const std::vector<size_t>& itemsizes, const postselect_options& options = {});

    /// \brief Returns the number of shots that it has passed on so far.
    virtual uint64_t num_kept() const = 0;
    /// \brief Returns the number of shots that it has discarded so far.
    virtual uint64_t num_discarded() const = 0;

    /// \brief Changes `min_gap`, also while the flowgraph runs. It throws as make() does.
    virtual void set_min_gap(double min_gap) = 0;
};

} // namespace gr::qec
