/// \file
/// \brief The deinterleave block, which splits one stream into several.

#pragma once

#include <gnuradio/qec/blocks/interleave_options.h>

namespace gr::qec {

/*!
 * \brief Gives `blocksize` items to each output in turn, which is the reverse of interleave.
 *
 * It works only in complete cycles over all outputs. Stream tags move with their items.
 *
 * \li Input: items of `itemsize` bytes.
 * \li Outputs: `num_streams` streams of such items, all of which must be connected.
 */
class QEC_API deinterleave : virtual public placed_block {
public:
    using sptr = std::shared_ptr<deinterleave>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an item, in bytes.
     * \param num_streams The number of outputs.
     * \param options The number of items that an output gets at a time, and where the block runs.
     * \throws std::invalid_argument if `itemsize` or `num_streams * blocksize` is not from 1 to
     *     2^30.
     */
    static sptr make(size_t itemsize, size_t num_streams, const interleave_options& options = {});
};

} // namespace gr::qec
