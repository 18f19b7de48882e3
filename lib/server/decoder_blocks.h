#pragma once

#include "blocks/decoder_handler_impl.h"
#include "server/ring_choice.h"

#include <gnuradio/top_block.h>

namespace gr::qec::server {

/// One decoder's blocks: its ring, its dispatchers and its handler.
struct decoder_blocks {
    /// Opens the ring, and connects the blocks in the flowgraph.
    decoder_blocks(gr::top_block& flowgraph,
                   const std::shared_ptr<service::served_decoder>& decoder,
                   const ring_choice& choice, std::optional<unsigned> core);

    uint32_t id;
    service::dispatch dispatch;
    bool has_scheduler;
    bool has_windows;
    ring_transport::sptr transport;
    std::shared_ptr<decoder_handler_impl> handler;
};

} // namespace gr::qec::server
