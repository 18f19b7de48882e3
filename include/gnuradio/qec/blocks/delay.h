#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// Gives `num_items` items of zeros at the start of each run, and then all its input.
class QEC_API delay : virtual public placed_block {
public:
    using sptr = std::shared_ptr<delay>;

    static sptr make(size_t itemsize, size_t num_items, const stream_options& options = {});
};

} // namespace gr::qec
