#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

struct rate_probe_options {
    /// In seconds.
    double period = 0.5;
    stream_options stream;
};

/// Counts the items whose work has finished. Each period, its message port "rate" gets a dictionary
/// of `rate_now` and `rate_avg`.
class QEC_API rate_probe : virtual public placed_block {
public:
    using sptr = std::shared_ptr<rate_probe>;

    static sptr make(size_t itemsize, const rate_probe_options& options = {});

    /// Of this run.
    virtual uint64_t num_items() const = 0;
    /// Items a second: over the last whole period, and from the start to the latest item.
    virtual double rate() const = 0;
    virtual double average_rate() const = 0;
};

} // namespace gr::qec
