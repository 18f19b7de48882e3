#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// The XOR of its inputs, of which there may be any number.
class QEC_API bitwise_xor : virtual public placed_block {
public:
    using sptr = std::shared_ptr<bitwise_xor>;

    static sptr make(size_t itemsize, const stream_options& options = {});
};

} // namespace gr::qec
