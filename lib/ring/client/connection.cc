// Parses the text of an endpoint, such as "5000", "HOST:5000" or "transport=shm name=N", and opens
// the kind of connection that it names.

#include "ring/client/connection.h"

#include "ring/common/channel_file.h"
#include "ring/common/settings.h"
#include "ring/common/udp_socket.h"

#include <fmt/format.h>

namespace gr::qec::ring {

namespace {

/// Rewrites "PORT" or "HOST:PORT" as a line of key=value words. Any other text is returned as it
/// is.
std::string expand_short_form(const std::string& endpoint) {
    const size_t port = endpoint.rfind(':') + 1;
    if (port == endpoint.size() || endpoint.find('=') != std::string::npos ||
        endpoint.find_first_not_of("0123456789", port) != std::string::npos)
        return endpoint;
    return fmt::format("transport=udp port={}{}", endpoint.substr(port),
                       port > 0 ? " host=" + endpoint.substr(0, port - 1) : "");
}

/// Takes a UDP endpoint's keys from `words`. Throws std::invalid_argument if the port is missing or
/// a value is bad.
udp_endpoint udp_endpoint_of(settings& words) {
    udp_endpoint result{words.shape(default_udp_slots, max_datagram_bytes),
                        words.text("host", loopback),
                        static_cast<uint16_t>(words.number("port", 0, 1, UINT16_MAX))};
    if (result.port == 0)
        throw std::invalid_argument("a UDP endpoint needs its port=P");
    // This throws if the host is not a valid address.
    socket_address(result.host, result.port);
    return result;
}

} // namespace

std::variant<udp_endpoint, std::string> parse_endpoint(const std::string& endpoint) {
    settings words = settings::of_line(expand_short_form(endpoint));
    const std::string transport_name = words.text("transport", "");
    std::variant<udp_endpoint, std::string> result;
    if (transport_name == "udp")
        result = udp_endpoint_of(words);
    else if (transport_name == "shm")
        result = channel_file::path_of(words.text("name", ""));
    else
        throw std::invalid_argument(fmt::format("cannot connect to '{}': use a port, HOST:PORT, "
                                                "'transport=udp port=P' or 'transport=shm name=N'",
                                                endpoint));
    if (const std::vector<std::string> unknown = words.unread(); !unknown.empty())
        throw std::invalid_argument(fmt::format("unknown '{}' in '{}'", unknown.front(), endpoint));
    return result;
}

std::string ring_name(const std::string& endpoint) {
    const auto parsed = parse_endpoint(endpoint);
    const auto* udp = std::get_if<udp_endpoint>(&parsed);
    if (udp == nullptr)
        return std::get<std::string>(parsed);
    const bool is_this_host = udp->host == "localhost" || udp->host == "0.0.0.0";
    return fmt::format("{}:{}", is_this_host ? loopback : udp->host, udp->port);
}

std::unique_ptr<connection> connect_to(const std::string& endpoint) {
    const auto parsed = parse_endpoint(endpoint);
    const auto* udp = std::get_if<udp_endpoint>(&parsed);
    return udp != nullptr ? connect_udp(*udp) : connect_channel(std::get<std::string>(parsed));
}

} // namespace gr::qec::ring
