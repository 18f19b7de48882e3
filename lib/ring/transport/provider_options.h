// Parses the arguments of our own providers, udp, shm and local. It is apart from the transports,
// so that arguments can be checked without opening anything.

#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/ring/detail/position.h>

#include <optional>
#include <string>
#include <vector>

namespace gr::qec::ring {

/// The parsed arguments of one of our providers.
struct provider_options {
    detail::geometry shape{};
    /// With --pinned-rings, the name of the GPU for which the ring is pinned as soon as it is made.
    std::optional<std::string> pinned_for;
    /// For udp, the address and the port to bind. Port 0 lets the system choose.
    std::string address;
    uint16_t port = 0;
    /// For shm, the ring's name, if one was given.
    std::optional<std::string> name;
    /// The arguments that the provider does not recognise.
    std::vector<std::string> ignored;
};

/// Parses a provider's arguments. Returns nothing unless the provider is udp, shm or local. Throws
/// std::invalid_argument for a bad value.
QEC_API std::optional<provider_options>
parse_provider_options(const std::string& provider, const std::vector<std::string>& arguments);

} // namespace gr::qec::ring
