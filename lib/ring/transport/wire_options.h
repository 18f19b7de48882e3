#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/ring/detail/position.h>

#include <optional>
#include <string>
#include <vector>

namespace gr::qec::ring {

/// What one of our providers makes of its arguments.
struct wire_options {
    detail::geometry shape{};
    /// The device for which the ring is pinned at once.
    std::optional<std::string> pinned_for;
    /// Those of udp.
    std::string address;
    uint16_t port = 0;
    /// That of shm, if it is given.
    std::optional<std::string> name;
    std::vector<std::string> ignored;
};

/// Opens nothing. Empty unless the provider is udp, shm or local. Throws std::invalid_argument for
/// a bad value.
QEC_API std::optional<wire_options> wire_options_of(const std::string& provider,
                                                    const std::vector<std::string>& arguments);

} // namespace gr::qec::ring
