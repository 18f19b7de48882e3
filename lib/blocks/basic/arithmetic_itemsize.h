// Computes the item size of the arithmetic blocks, add and multiply_const.

#pragma once

#include "blocks/ports.h"
#include "kernels/arithmetic.h"

#include <gnuradio/qec/blocks/arithmetic_options.h>

namespace gr::qec {

/// Returns the size in bytes of an item of `options.vlen` numbers of `type`. Throws
/// std::invalid_argument if the type is float64, `vlen` is 0 or the item would exceed 2^30 bytes.
inline int arithmetic_itemsize(number_type type, const arithmetic_options& options) {
    if (type == number_type::float64)
        throw std::invalid_argument(
            "dtype must be complex64, float32 or an integer of 8, 16 or 32 bits, not float64");
    return checked_size("vlen", options.vlen, kernels::bytes_of(type));
}

} // namespace gr::qec
