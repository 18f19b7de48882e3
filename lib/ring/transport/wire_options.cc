#include "ring/transport/wire_options.h"

#include "ring/transport/channel_file.h"
#include "ring/transport/settings.h"
#include "ring/transport/udp_socket.h"

#include <fmt/format.h>

namespace gr::qec::ring {

std::optional<wire_options> wire_options_of(const std::string& provider,
                                            const std::vector<std::string>& arguments) {
    constexpr uint32_t default_channel_slots = 64;
    settings given = settings::of_arguments(arguments);
    wire_options made;
    if (provider == "udp") {
        made.shape = given.shape(default_udp_slots, most_datagram_bytes);
        made.address = given.text("bind", loopback);
        made.port = given.number("port", 0, 0, UINT16_MAX);
        socket_address(made.address, made.port);
    } else if (provider == "shm" || provider == "local") {
        made.shape = given.shape(default_channel_slots, most_channel_slot_bytes);
        made.name = provider == "shm" ? given.take("name") : std::nullopt;
        if (made.name)
            channel_file::path_of(*made.name);
    } else {
        return std::nullopt;
    }
    const uint64_t gpu = given.number("gpu", 0, 0, INT32_MAX);
    if (given.is_set("pinned-rings"))
        made.pinned_for = fmt::format("cuda:{}", gpu);
    made.ignored = given.unread();
    return made;
}

} // namespace gr::qec::ring
