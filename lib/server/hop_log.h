// This file declares the CSV log of served calls that QEC_DECODING_SERVER_HOP_STATS_CSV asks for.
// "Hop" is CUDA-Q's word for a timed stage of a call; the only one here is the whole call.

#pragma once

#include "server/decoder_blocks.h"

#include <gnuradio/qec/blocks/ring_tap.h>

namespace gr::qec::server {

struct hop_file;

/// Writes a CSV line for each call that the server's rings serve. It attaches a ring_tap block to
/// each ring, so the file is written on other threads than the dispatchers'.
class hop_log {
public:
    /// Creates or truncates the file at `path`, and adds the logging blocks to `flowgraph`, which
    /// must not have started.
    hop_log(gr::top_block& flowgraph, const std::vector<decoder_blocks>& decoders,
            const std::string& path);

    /// Warns of the frames that have no line: calls that a tap or the disk dropped, and bad frames
    /// that reached no handler.
    void warn_of_gaps() const;

private:
    const std::string d_path;
    const std::shared_ptr<hop_file> d_file;
    std::vector<ring_transport::sptr> d_rings;
    std::vector<ring_tap::sptr> d_taps;
};

} // namespace gr::qec::server
