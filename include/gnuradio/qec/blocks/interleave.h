#pragma once

#include <gnuradio/qec/blocks/interleave_options.h>

namespace gr::qec {

/// Takes items from its inputs in turn.
class QEC_API interleave : virtual public placed_block {
public:
    using sptr = std::shared_ptr<interleave>;

    static sptr make(size_t itemsize, size_t num_streams, const interleave_options& options = {});
};

} // namespace gr::qec
