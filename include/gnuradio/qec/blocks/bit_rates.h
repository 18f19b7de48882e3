/// \file
/// \brief The bit_rates block, which measures how often each bit of a stream is set.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/*!
 * \brief Outputs, for each group of items, the fraction of them in which each bit is set.
 *
 * For shots, that is how often each detector fires. An incomplete group at the end gives no output.
 *
 * \li Input: items of `num_bits` bits, packed as in Stim's b8 format.
 * \li Output: an item of `num_bits` floats for every `num_items` input items.
 */
class QEC_API bit_rates : virtual public placed_block {
public:
    using sptr = std::shared_ptr<bit_rates>;

    /*!
     * \brief Makes the block.
     *
     * \param num_bits The number of bits in an input item.
     * \param num_items The number of input items in a group.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if `num_bits` is not from 1 to 2^28, or `num_items` is not from
     *     1 to 2^30.
     */
    static sptr make(size_t num_bits, size_t num_items, const stream_options& options = {});
};

} // namespace gr::qec
