/// \file
/// \brief The select_bits block, which picks and reorders the bits of each item.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Outputs items whose bit k is bit `indices[k]` of the input item.
 *
 * \li Input: items of `num_bits` bits, packed as in Stim's b8 format.
 * \li Output: items of `indices.size()` bits, packed likewise.
 */
class QEC_API select_bits : virtual public placed_block {
public:
    using sptr = std::shared_ptr<select_bits>;

    /*!
     * \brief Makes the block.
     *
     * \param num_bits The number of bits in an input item.
     * \param indices The input bit that each output bit copies. An index may appear more than once.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if `num_bits` is not from 1 to 2^30, or an index is not below
     *     it.
     */
    static sptr make(size_t num_bits, const std::vector<uint32_t>& indices,
                     const stream_options& options = {});
};

} // namespace gr::qec
