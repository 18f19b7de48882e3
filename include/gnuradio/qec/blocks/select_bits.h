#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// Bit k of its output is bit `indices[k]` of its input. Both are packed as Stim's b8.
class QEC_API select_bits : virtual public placed_block {
public:
    using sptr = std::shared_ptr<select_bits>;

    static sptr make(size_t num_bits, const std::vector<uint32_t>& indices,
                     const stream_options& options = {});
};

} // namespace gr::qec
