#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// Discards its inputs, of which there may be any number.
class QEC_API null_sink : virtual public placed_block {
public:
    using sptr = std::shared_ptr<null_sink>;

    static sptr make(size_t itemsize, const stream_options& options = {});
};

} // namespace gr::qec
