#include "ring/client/connection.h"

#include "ring/transport/channel_file.h"
#include "ring/transport/settings.h"
#include "ring/transport/udp_socket.h"

#include <fmt/format.h>

namespace gr::qec::ring {

namespace {

std::string line_of(const std::string& endpoint) {
    const size_t port = endpoint.rfind(':') + 1;
    if (port == endpoint.size() || endpoint.find('=') != std::string::npos ||
        endpoint.find_first_not_of("0123456789", port) != std::string::npos)
        return endpoint;
    return fmt::format("transport=udp port={}{}", endpoint.substr(port),
                       port > 0 ? " host=" + endpoint.substr(0, port - 1) : "");
}

udp_endpoint udp_endpoint_of(settings& given) {
    udp_endpoint made{given.shape(default_udp_slots, most_datagram_bytes),
                      given.text("host", loopback),
                      static_cast<uint16_t>(given.number("port", 0, 1, UINT16_MAX))};
    if (made.port == 0)
        throw std::invalid_argument("a UDP endpoint needs its port=P");
    socket_address(made.host, made.port);
    return made;
}

} // namespace

std::variant<udp_endpoint, std::string> parse_endpoint(const std::string& endpoint) {
    settings given = settings::of_line(line_of(endpoint));
    const std::string kind = given.text("transport", "");
    std::variant<udp_endpoint, std::string> made;
    if (kind == "udp")
        made = udp_endpoint_of(given);
    else if (kind == "shm")
        made = channel_file::path_of(given.text("name", ""));
    else
        throw std::invalid_argument(fmt::format("cannot connect to '{}': use a port, HOST:PORT, "
                                                "'transport=udp port=P' or 'transport=shm name=N'",
                                                endpoint));
    if (const std::vector<std::string> unknown = given.unread(); !unknown.empty())
        throw std::invalid_argument(fmt::format("unknown '{}' in '{}'", unknown.front(), endpoint));
    return made;
}

std::unique_ptr<connection> dial(const std::string& endpoint) {
    const auto parsed = parse_endpoint(endpoint);
    const auto* udp = std::get_if<udp_endpoint>(&parsed);
    return udp != nullptr ? dial_udp(*udp) : dial_channel(std::get<std::string>(parsed));
}

} // namespace gr::qec::ring
