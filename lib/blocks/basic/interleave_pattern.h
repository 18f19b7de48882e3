#pragma once

#include "blocks/ports.h"

#include <gnuradio/qec/blocks/interleave_options.h>

namespace gr::qec {

/// How several streams lie in one. A round is a turn of each.
struct weave {
    weave(size_t item_bytes, size_t streams, const interleave_options& options)
        : itemsize(checked("itemsize", item_bytes)), num_streams(checked("num_streams", streams)),
          turn_items(checked("blocksize", options.blocksize, num_streams) / num_streams) {}

    size_t turn_bytes() const { return size_t{1} * itemsize * turn_items; }
    size_t round_bytes() const { return turn_bytes() * num_streams; }
    int round_items() const { return turn_items * num_streams; }
    io_signature::sptr many() const { return ports_of(itemsize, num_streams, num_streams); }

    const int itemsize, num_streams, turn_items;
};

} // namespace gr::qec
