#include "ring/connection.h"

#include "ring/channel_file.h"
#include "ring/settings.h"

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

} // namespace

std::unique_ptr<connection> dial(const std::string& endpoint) {
    settings given = settings::of_line(line_of(endpoint));
    const std::string kind = given.text("transport", "");
    std::unique_ptr<connection> made;
    if (kind == "udp")
        made = dial_udp(given);
    else if (kind == "shm")
        made = dial_channel(channel_file::path_of(given.text("name", "")));
    else
        throw std::invalid_argument(fmt::format("cannot connect to '{}': use a port, HOST:PORT, "
                                                "'transport=udp port=P' or 'transport=shm name=N'",
                                                endpoint));
    if (const std::vector<std::string> unknown = given.unread(); !unknown.empty())
        throw std::invalid_argument(fmt::format("unknown '{}' in '{}'", unknown.front(), endpoint));
    return made;
}

} // namespace gr::qec::ring
