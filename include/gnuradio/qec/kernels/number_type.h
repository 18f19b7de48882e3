/*!
 * \file
 * \brief The types of number that the arithmetic blocks work on.
 */

#pragma once

namespace gr::qec {

/*!
 * \brief The type of the numbers in a stream.
 *
 * `complex64` is GNU Radio's `gr_complex`, a pair of 32-bit floats. Integer arithmetic wraps around
 * on overflow, so each integer type also serves for the unsigned type of the same size.
 */
enum class number_type { complex64, float32, int32, int16, int8 };

} // namespace gr::qec
