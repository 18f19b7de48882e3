#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// Joins every `vlen` items into one.
class QEC_API stream_to_vector : virtual public placed_block {
public:
    using sptr = std::shared_ptr<stream_to_vector>;

    static sptr make(size_t itemsize, size_t vlen, const stream_options& options = {});
};

} // namespace gr::qec
