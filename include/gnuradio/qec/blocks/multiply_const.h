/// \file
/// \brief The multiply_const block, which scales a stream of numbers.

#pragma once

#include <gnuradio/qec/blocks/arithmetic_options.h>

#include <complex>

namespace gr::qec {

/*!
 * \brief Multiplies every number by a constant of the same type. Integers wrap around.
 *
 * \li Input: items of `vlen` numbers of the given type.
 * \li Output: the products, in items of the same form.
 */
class QEC_API multiply_const : virtual public placed_block {
public:
    using sptr = std::shared_ptr<multiply_const>;

    /*!
     * \brief Makes the block.
     *
     * \param type The type of the numbers.
     * \param constant The factor. It must be real unless the type is complex64. For an integer type
     *     it must be a whole number in the signed or the unsigned range of that width.
     * \param options The count of numbers in an item, and where the block runs.
     * \throws std::invalid_argument if the constant does not fit the type, `vlen` is 0, or an item
     *     would exceed 2^30 bytes.
     */
    static sptr make(number_type type, std::complex<double> constant,
                     const arithmetic_options& options = {});

    /*!
     * \brief Changes the factor. It is safe to call while the flowgraph runs.
     *
     * \param constant The new factor, under the same rules as in make().
     * \throws std::invalid_argument if the constant does not fit the type.
     */
    virtual void set_constant(std::complex<double> constant) = 0;
};

} // namespace gr::qec
