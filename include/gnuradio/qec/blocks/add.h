/// \file
/// \brief The add block, which sums streams of numbers.

#pragma once

#include <gnuradio/qec/blocks/arithmetic_options.h>

namespace gr::qec {

/*!
 * \brief Adds any number of input streams, number by number. Integers wrap around.
 *
 * \li Inputs: one or more, whose items are `vlen` numbers of the given type.
 * \li Output: their sum, in items of the same form.
 */
class QEC_API add : virtual public placed_block {
public:
    using sptr = std::shared_ptr<add>;

    /*!
     * \brief Makes the block.
     *
     * \param type The type of the numbers.
     * \param options The count of numbers in an item, and where the block runs.
     * \throws std::invalid_argument if `vlen` is 0 or an item would exceed 2^30 bytes.
     */
    static sptr make(number_type type, const arithmetic_options& options = {});
};

} // namespace gr::qec
