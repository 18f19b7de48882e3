// Implements client_block, the base of the blocks that make calls over a ring. It opens a
// connection for each run, either through a ring_transport block of the flowgraph or to an
// endpoint.

#include "blocks/client_block.h"

#include <fmt/format.h>

namespace gr::qec {

client_block::client_block(std::string endpoint, double timeout, size_t payload_bytes)
    : d_endpoint(std::move(endpoint)), d_timeout(timeout), d_payload_bytes(payload_bytes) {
    if (!(timeout > 0))
        throw std::invalid_argument("timeout must be above 0");
    message_port_register_out(pmt::mp(ring_port));
}

void client_block::acquire() {
    clear_ring_edges(*this);
    d_endpoint_clients = flowgraph().get_or_create<endpoint_clients>();
}

void client_block::begin() {
    const auto transports = downstream_roles<transport_role>(*this, ring_port, "a ring_transport");
    if (transports.size() + (d_endpoint.empty() ? 0 : 1) != 1)
        throw std::invalid_argument(alias() + " needs one ring: a ring_transport, or an endpoint");
    if (transports.empty()) {
        open_caller(ring::connect_to(d_endpoint));
        d_endpoint_clients->join();
        return;
    }
    open_caller(transports.front()->open_connection());
    d_transport = transports.front();
    d_transport->join();
}

/// Closes the connection before it leaves the transport, which stops the ring when its last client
/// has left.
void client_block::end(bool is_complete) {
    d_caller.reset();
    if (d_transport)
        std::exchange(d_transport, nullptr)->leave(is_complete);
    else
        d_endpoint_clients->leave();
}

std::optional<std::string> client_block::ring_name() const {
    const auto transport = std::dynamic_pointer_cast<ring_transport>(d_transport);
    try {
        return ring::ring_name(transport ? transport->endpoint() : d_endpoint);
    } catch (const std::invalid_argument&) {
        // The ring is local or of another provider, or begin() is going to refuse the endpoint.
        return std::nullopt;
    }
}

/// Makes the caller for this run. Throws std::invalid_argument, and keeps no connection, if the
/// ring's slots are too small for the block's payloads.
void client_block::open_caller(std::unique_ptr<ring::connection> connection) {
    d_caller.emplace(std::move(connection), std::chrono::duration<double>(d_timeout));
    const size_t max_payload_bytes = d_caller->max_payload_bytes();
    if (d_payload_bytes <= max_payload_bytes)
        return;
    d_caller.reset();
    // Only a shared-memory ring tells a client its slot size. Other endpoints must state it.
    const bool is_slot_size_assumed =
        !d_endpoint.empty() && d_endpoint.find("transport=shm") == std::string::npos;
    throw std::invalid_argument(fmt::format(
        "{} needs a payload of {} bytes, but the ring's slots hold {}: raise --slot-size{}",
        alias(), d_payload_bytes, max_payload_bytes,
        is_slot_size_assumed ? ", and give it as the endpoint's slot-size=" : ""));
}

} // namespace gr::qec
