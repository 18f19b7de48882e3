#include "ring/connection.h"

#include "ring/channel_file.h"
#include "ring/settings.h"

#include <fmt/format.h>

namespace gr::qec::ring {

std::unique_ptr<connection> dial(const std::string& endpoint) {
    settings given = settings::of_line(endpoint);
    const std::string kind = given.text("transport", "");
    std::unique_ptr<connection> made;
    if (kind == "udp")
        made = dial_udp(given);
    else if (kind == "shm")
        made = dial_channel(channel_file::path_of(given.text("name", "")));
    else
        throw std::invalid_argument(fmt::format(
            "cannot connect to '{}': use 'transport=udp port=P' or 'transport=shm name=N'",
            endpoint));
    if (const std::vector<std::string> unknown = given.unread(); !unknown.empty())
        throw std::invalid_argument(fmt::format("unknown '{}' in '{}'", unknown.front(), endpoint));
    return made;
}

} // namespace gr::qec::ring
