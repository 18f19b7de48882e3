// This file declares the group of flowgraph blocks that serves one decoder.

#pragma once

#include "blocks/decoder_handler_impl.h"
#include "server/ring_choice.h"

#include <gnuradio/top_block.h>

namespace gr::qec::server {

/// The blocks that serve one decoder: a transport that owns its ring, one or two dispatchers that
/// poll the ring, and a handler that answers the calls. It also keeps the settings that the
/// server's reports need.
struct decoder_blocks {
    /// Opens the ring, and connects the blocks in `flowgraph`. `core` is the CPU core for the
    /// ring's host threads. Throws std::invalid_argument, with the YAML line, if the ring cannot be
    /// opened.
    decoder_blocks(gr::top_block& flowgraph,
                   const std::shared_ptr<service::served_decoder>& decoder,
                   const ring_choice& choice, std::optional<unsigned> core);

    /// Has the ring log that much of each call. Call it before the flowgraph starts.
    void keep_log(const ring::tap_sizes& sizes) const {
        dynamic_cast<ring_owner&>(*transport).keep_log(sizes);
    }
    /// Returns the running ring. Call it only once the flowgraph has started.
    ring::runner& runner() const { return dynamic_cast<ring_owner&>(*transport).runner(); }

    /// The decoder's id in the configuration, by which clients address it.
    uint32_t id;
    /// Whether a host thread or the device serves the decoder's calls.
    service::dispatch dispatch;
    /// Whether the decoder uses the graph scheduler, which launches CUDA graphs from the device.
    bool has_scheduler;
    /// Whether the decoder decodes its rounds in windows, and so can have a backlog.
    bool has_windows;
    /// The size of the ring's slots, which is known once it has been opened.
    std::shared_ptr<uint32_t> slot_bytes = std::make_shared<uint32_t>();
    std::shared_ptr<service::served_decoder> served;
    ring_transport::sptr transport;
    std::shared_ptr<decoder_handler_impl> handler;
};

} // namespace gr::qec::server
