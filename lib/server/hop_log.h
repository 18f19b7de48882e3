#pragma once

#include "server/decoder_blocks.h"

#include <gnuradio/qec/blocks/ring_tap.h>

namespace gr::qec::server {

/// Writes a CSV line for each call that a ring serves, through taps.
class hop_log {
public:
    hop_log(gr::top_block& flowgraph, const std::vector<decoder_blocks>& decoders,
            const std::string& path);

    /// Of the frames that have no line.
    void warn_of_gaps() const;

private:
    const std::string d_path;
    std::vector<ring_transport::sptr> d_rings;
    std::vector<ring_tap::sptr> d_taps;
};

} // namespace gr::qec::server
