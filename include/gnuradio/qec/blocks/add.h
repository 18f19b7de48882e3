#pragma once

#include <gnuradio/qec/blocks/arithmetic_options.h>

namespace gr::qec {

/// Adds its inputs, of which there may be any number.
class QEC_API add : virtual public placed_block {
public:
    using sptr = std::shared_ptr<add>;

    static sptr make(number_type type, const arithmetic_options& options = {});
};

} // namespace gr::qec
