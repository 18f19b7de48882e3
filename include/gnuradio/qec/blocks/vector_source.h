/// \file
/// \brief The vector_source block, which outputs given items from device memory.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of vector_source::make().
struct vector_source_options {
    /// If true, the block starts again after the last item, and never ends.
    bool repeat = false;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Outputs the given items, which it copies to its device once.
 *
 * Each start of the flowgraph begins with the first item.
 *
 * \li Output: items of `itemsize` bytes.
 */
class QEC_API vector_source : virtual public placed_block {
public:
    using sptr = std::shared_ptr<vector_source>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an item, in bytes.
     * \param data The bytes of the items, end to end.
     * \param options Whether to repeat them, and where the block runs.
     * \throws std::invalid_argument if `itemsize` is not from 1 to 2^30, if `data` ends within an
     *     item, or if there is nothing to repeat.
     */
    static sptr make(size_t itemsize, const std::vector<uint8_t>& data,
                     const vector_source_options& options = {});
};

} // namespace gr::qec
