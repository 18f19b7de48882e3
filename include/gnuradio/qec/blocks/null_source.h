#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// Gives zeros for ever.
class QEC_API null_source : virtual public placed_block {
public:
    using sptr = std::shared_ptr<null_source>;

    static sptr make(size_t itemsize, const stream_options& options = {});
};

} // namespace gr::qec
