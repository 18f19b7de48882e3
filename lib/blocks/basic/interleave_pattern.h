// The layout of an interleaved stream, which the interleave and deinterleave blocks share.

#pragma once

#include "blocks/ports.h"

#include <gnuradio/qec/blocks/interleave_options.h>

namespace gr::qec {

/// Describes how several parallel streams lie in one interleaved stream. That stream is a sequence
/// of cycles, and a cycle holds a block of `blocksize` items from each parallel stream in turn.
struct interleave_pattern {
    /// Throws std::invalid_argument if a size is 0, or if an item's bytes or a cycle's items exceed
    /// 2^30.
    interleave_pattern(size_t item_bytes, size_t streams, const interleave_options& options)
        : itemsize(checked_size("itemsize", item_bytes)),
          num_streams(checked_size("num_streams", streams)),
          blocksize(checked_size("blocksize", options.blocksize, num_streams) / num_streams) {}

    size_t block_bytes() const { return size_t{1} * itemsize * blocksize; }
    size_t cycle_bytes() const { return block_bytes() * num_streams; }
    int cycle_items() const { return blocksize * num_streams; }
    /// Returns the signature of the side that has a port for each parallel stream.
    io_signature::sptr parallel_ports() const {
        return ports_of(itemsize, num_streams, num_streams);
    }

    /// The size of an item in bytes, which is the same in all streams.
    const int itemsize;
    /// The number of parallel streams.
    const int num_streams;
    /// The number of consecutive items that a parallel stream has in each cycle.
    const int blocksize;
};

} // namespace gr::qec
