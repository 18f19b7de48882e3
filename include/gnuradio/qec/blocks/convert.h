/// \file
/// \brief The convert block, which changes the type of a stream's numbers.

#pragma once

#include <gnuradio/qec/kernels/number_type.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of convert::make().
struct convert_options {
    /// Each number is multiplied by this, in double precision, before it is rounded.
    double scale = 1;
    /// The count of numbers in an item. An interleaved pair counts as one.
    size_t vlen = 1;
    /// If true, one of the types must be complex64, and the other side has two numbers for each
    /// complex one: its real part, and then its imaginary part.
    bool interleaved = false;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Scales numbers, and converts them to another type.
 *
 * An integer result is the nearest one in its type's range, with ties to even, and NaN gives 0.
 * Without `interleaved`, a real number is the real part of a complex one, in either direction.
 *
 * \li Input: items of `vlen` numbers of the type `from`.
 * \li Output: items of `vlen` numbers of the type `to`.
 */
class QEC_API convert : virtual public placed_block {
public:
    using sptr = std::shared_ptr<convert>;

    /*!
     * \brief Makes the block.
     *
     * \param from The type of the input's numbers.
     * \param to The type of the output's numbers.
     * \param options The scale, the form of an item, and where the block runs.
     * \throws std::invalid_argument if the scale is not finite, `vlen` is 0, an item would exceed
     *     2^30 bytes, or `interleaved` is set and not exactly one of the types is complex64.
     */
    static sptr make(number_type from, number_type to, const convert_options& options = {});

    /*!
     * \brief Changes the scale from the next batch on. Any thread may call it at any time.
     *
     * \param scale The new factor.
     * \throws std::invalid_argument if it is not finite.
     */
    virtual void set_scale(double scale) = 0;
};

} // namespace gr::qec
