#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// Packs items of `num_bits` bytes as Stim's b8. Any byte but 0 is a 1.
class QEC_API pack_bits : virtual public placed_block {
public:
    using sptr = std::shared_ptr<pack_bits>;

    static sptr make(size_t num_bits, const stream_options& options = {});
};

} // namespace gr::qec
