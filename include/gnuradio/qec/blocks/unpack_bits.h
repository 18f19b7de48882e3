#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// Unpacks Stim's b8 into items of `num_bits` bytes, each 0 or 1.
class QEC_API unpack_bits : virtual public placed_block {
public:
    using sptr = std::shared_ptr<unpack_bits>;

    static sptr make(size_t num_bits, const stream_options& options = {});
};

} // namespace gr::qec
