#pragma once

#include "blocks/ports.h"
#include "kernels/arithmetic.h"

#include <gnuradio/qec/blocks/arithmetic_options.h>

namespace gr::qec {

inline int arithmetic_itemsize(number_type type, const arithmetic_options& options) {
    return checked("vlen", options.vlen, kernels::bytes_of(type));
}

} // namespace gr::qec
