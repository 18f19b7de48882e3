/*!
 * \file
 * \brief The types of number that the arithmetic and converting blocks work on.
 */

#pragma once

namespace gr::qec {

/*!
 * \brief The type of the numbers in a stream.
 *
 * `complex64` is GNU Radio's `gr_complex`, a pair of 32-bit floats. Integer arithmetic wraps around
 * on overflow, so to add and multiply_const, a signed type and its unsigned one are the same. Those
 * two blocks do not take `float64`.
 */
enum class number_type { complex64, float32, int32, int16, int8, float64, uint32, uint16, uint8 };

} // namespace gr::qec
