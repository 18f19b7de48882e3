#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// Splits each item into `vlen` items of `itemsize` bytes.
class QEC_API vector_to_stream : virtual public placed_block {
public:
    using sptr = std::shared_ptr<vector_to_stream>;

    static sptr make(size_t itemsize, size_t vlen, const stream_options& options = {});
};

} // namespace gr::qec
