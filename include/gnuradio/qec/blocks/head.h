#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// Copies the first `num_items` items, and ends.
class QEC_API head : virtual public placed_block {
public:
    using sptr = std::shared_ptr<head>;

    static sptr make(size_t itemsize, uint64_t num_items, const stream_options& options = {});

    /// Starts the count anew.
    virtual void reset() = 0;
};

} // namespace gr::qec
