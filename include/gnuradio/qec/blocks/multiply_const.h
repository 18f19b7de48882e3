#pragma once

#include <gnuradio/qec/blocks/arithmetic_options.h>

#include <complex>

namespace gr::qec {

/// Multiplies by a constant, which must be a number of the same type.
class QEC_API multiply_const : virtual public placed_block {
public:
    using sptr = std::shared_ptr<multiply_const>;

    static sptr make(number_type type, std::complex<double> constant,
                     const arithmetic_options& options = {});

    virtual void set_constant(std::complex<double> constant) = 0;
};

} // namespace gr::qec
