/// \file
/// \brief The keep_m_in_n block, which keeps a part of each group of items.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of keep_m_in_n::make().
struct keep_m_in_n_options {
    /// The position in each group of the first item that is kept.
    size_t offset = 0;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Keeps `m` consecutive items of every group of `n`.
 *
 * If they run past the group's end, they continue at its start. The kept items stay in their order,
 * and stream tags move with them. An incomplete group at the end gives no output.
 *
 * \li Input: items of `itemsize` bytes.
 * \li Output: the kept items.
 */
class QEC_API keep_m_in_n : virtual public placed_block {
public:
    using sptr = std::shared_ptr<keep_m_in_n>;

    /*!
     * \brief Makes the block.
     *
     * \param itemsize The size of an item, in bytes.
     * \param m The number of items to keep of each group.
     * \param n The number of items in a group.
     * \param options The first item to keep, and where the block runs.
     * \throws std::invalid_argument if a size is not from 1 to 2^30, `m` is above `n`, or the
     *     offset is not below `n`.
     */
    static sptr make(size_t itemsize, size_t m, size_t n, const keep_m_in_n_options& options = {});
};

} // namespace gr::qec
