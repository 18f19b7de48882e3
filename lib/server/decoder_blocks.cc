// This file builds the blocks that serve one decoder: a transport that owns its ring, the
// dispatchers that poll the ring, and a handler that answers the calls. Message edges connect them.

#include "server/decoder_blocks.h"

#include "service/window_keys.h"

#include <gnuradio/qec/blocks/device_dispatcher.h>
#include <gnuradio/qec/blocks/host_dispatcher.h>

#include <fmt/format.h>

namespace gr::qec::server {

decoder_blocks::decoder_blocks(gr::top_block& flowgraph,
                               const std::shared_ptr<service::served_decoder>& decoder,
                               const ring_choice& choice, std::optional<unsigned> core)
    : id(decoder->setup().id), dispatch(decoder->setup().dispatch_mode),
      has_scheduler(decoder->setup().uses_scheduler),
      has_windows(service::has_windows(decoder->setup())), served(decoder),
      handler(gnuradio::make_block_sptr<decoder_handler_impl>(decoder)) {
    try {
        const auto open = [choice, bytes = slot_bytes] {
            auto opened = ring::open_transport(choice.provider, choice.arguments);
            *bytes = opened->shape().slot_bytes;
            check_slots(*bytes);
            return opened;
        };
        transport = make_ring_transport(open, {.core = core, .outlives_faults = true});
    } catch (const std::exception& error) {
        choice.origin.refuse(fmt::format("cannot open decoder {}'s ring: {}", id, error.what()));
    }
    transport->set_block_alias(fmt::format("ring{}", id));
    handler->set_block_alias(fmt::format("decoder{}", id));

    const auto serve_with = [&](const block_sptr& dispatcher) {
        flowgraph.msg_connect(transport, ring_port, dispatcher, ring_port);
        flowgraph.msg_connect(dispatcher, calls_port, handler, calls_port);
    };
    const std::string& device = decoder->prepared_decoder().device->name();
    // The dispatch `host` gets a host dispatcher, `device_graph` gets a device dispatcher, and any
    // other gets both.
    if (dispatch != service::dispatch::device_graph)
        serve_with(host_dispatcher::make({device, core}));
    if (dispatch != service::dispatch::host)
        serve_with(device_dispatcher::make({device}));
}

} // namespace gr::qec::server
