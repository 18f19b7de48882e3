#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// Copies its input.
class QEC_API copy : virtual public placed_block {
public:
    using sptr = std::shared_ptr<copy>;

    static sptr make(size_t itemsize, const stream_options& options = {});
};

} // namespace gr::qec
