// Parses and checks the `--key=value` arguments of the udp, shm and local providers, and fills in
// their defaults. It opens no socket and no file.

#include "ring/transport/provider_options.h"

#include "ring/common/channel_file.h"
#include "ring/common/settings.h"
#include "ring/common/udp_socket.h"

#include <fmt/format.h>

namespace gr::qec::ring {

std::optional<provider_options> parse_provider_options(const std::string& provider,
                                                       const std::vector<std::string>& arguments) {
    constexpr uint32_t default_channel_slots = 64;
    settings flags = settings::of_arguments(arguments);
    provider_options result;
    if (provider == "udp") {
        result.shape = flags.shape(default_udp_slots, max_datagram_bytes);
        result.address = flags.text("bind", loopback);
        result.port = flags.number("port", 0, 0, UINT16_MAX);
        // This throws if the address is not valid.
        socket_address(result.address, result.port);
    } else if (provider == "shm" || provider == "local") {
        result.shape = flags.shape(default_channel_slots, max_channel_slot_bytes);
        result.name = provider == "shm" ? flags.take("name") : std::nullopt;
        // path_of() throws if the name is not valid.
        if (result.name)
            channel_file::path_of(*result.name);
    } else {
        return std::nullopt;
    }
    const uint64_t gpu = flags.number("gpu", 0, 0, INT32_MAX);
    if (flags.take_flag("pinned-rings"))
        result.pinned_for = fmt::format("cuda:{}", gpu);
    result.ignored = flags.unread();
    return result;
}

} // namespace gr::qec::ring
