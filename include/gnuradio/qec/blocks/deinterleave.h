#pragma once

#include <gnuradio/qec/blocks/interleave_options.h>

namespace gr::qec {

/// Deals items to its outputs in turn.
class QEC_API deinterleave : virtual public placed_block {
public:
    using sptr = std::shared_ptr<deinterleave>;

    static sptr make(size_t itemsize, size_t num_streams, const interleave_options& options = {});
};

} // namespace gr::qec
