#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// For every `num_items` packed items, gives a float for each bit: the share of them that have it
/// set. On shots, that is how often each detector fires.
class QEC_API bit_rates : virtual public placed_block {
public:
    using sptr = std::shared_ptr<bit_rates>;

    static sptr make(size_t num_bits, size_t num_items, const stream_options& options = {});
};

} // namespace gr::qec
