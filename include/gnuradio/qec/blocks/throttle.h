#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// Copies its input no faster than a rate.
class QEC_API throttle : virtual public placed_block {
public:
    using sptr = std::shared_ptr<throttle>;

    static sptr make(size_t itemsize, double items_per_second, const stream_options& options = {});

    virtual void set_rate(double items_per_second) = 0;
};

} // namespace gr::qec
