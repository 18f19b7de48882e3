/// \file
/// \brief The interleave block, which merges several streams into one.

#pragma once

#include <gnuradio/qec/blocks/interleave_options.h>

namespace gr::qec {

/*!
 * \brief Takes `blocksize` items from each input in turn.
 *
 * It works only in complete cycles over all inputs. Stream tags move with their items.
 *
 * \li Inputs: `num_streams` streams with items of `itemsize` bytes, all of which must be connected.
 * \li Output: the interleaved items.
 */
class QEC_API interleave : virtual public placed_block {
public:
    using sptr = std::shared_ptr<interleave>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an item, in bytes.
     * \param num_streams The number of inputs.
     * \param options The number of items that an input gives at a time, and where the block runs.
     * \throws std::invalid_argument if `itemsize` or `num_streams * blocksize` is not from 1 to
     *     2^30.
     */
    static sptr make(size_t itemsize, size_t num_streams, const interleave_options& options = {});
};

} // namespace gr::qec
