#pragma once

#include "blocks/ports.h"

#include <gnuradio/qec/blocks/interleave_options.h>

namespace gr::qec {

/// How several streams lie in one. A round is a turn of each.
struct interleave_pattern {
    interleave_pattern(size_t item_bytes, size_t streams, const interleave_options& options)
        : itemsize(checked("itemsize", item_bytes)), num_streams(checked("num_streams", streams)),
          blocksize(checked("blocksize", options.blocksize, num_streams) / num_streams) {}

    size_t block_bytes() const { return size_t{1} * itemsize * blocksize; }
    size_t cycle_bytes() const { return block_bytes() * num_streams; }
    int cycle_items() const { return blocksize * num_streams; }
    io_signature::sptr parallel_ports() const {
        return ports_of(itemsize, num_streams, num_streams);
    }

    const int itemsize, num_streams, blocksize;
};

} // namespace gr::qec
