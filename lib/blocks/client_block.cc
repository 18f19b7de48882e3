#include "blocks/client_block.h"

#include <fmt/format.h>

namespace gr::qec {

client_block::client_block(std::string endpoint, double timeout, size_t payload_bytes)
    : d_endpoint(std::move(endpoint)), d_timeout(timeout), d_payload_bytes(payload_bytes) {
    if (!(timeout > 0))
        throw std::invalid_argument("timeout must be above 0");
    message_port_register_out(pmt::mp(ring_port));
}

void client_block::begin() {
    const auto rings = roles_after<transport_role>(*this, ring_port, "a ring_transport");
    if (rings.size() + (d_endpoint.empty() ? 0 : 1) != 1)
        throw std::invalid_argument(alias() + " needs one ring: a ring_transport, or an endpoint");
    if (rings.empty())
        return call_through(ring::dial(d_endpoint));
    call_through(rings.front()->open_connection());
    d_transport = rings.front();
    d_transport->join();
}

void client_block::end(bool /*is_complete*/) {
    d_caller.reset();
    if (d_transport)
        std::exchange(d_transport, nullptr)->leave();
}

void client_block::call_through(std::unique_ptr<ring::connection> link) {
    d_caller.emplace(std::move(link), std::chrono::duration<double>(d_timeout));
    const size_t most = d_caller->most_payload_bytes();
    if (d_payload_bytes <= most)
        return;
    d_caller.reset();
    const bool guesses_size =
        !d_endpoint.empty() && d_endpoint.find("transport=shm") == std::string::npos;
    throw std::invalid_argument(fmt::format(
        "{} needs a payload of {} bytes, but the ring's slots hold {}: raise --slot-size{}",
        alias(), d_payload_bytes, most,
        guesses_size ? ", and give it as the endpoint's slot-size=" : ""));
}

} // namespace gr::qec
