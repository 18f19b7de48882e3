// Reserves a name by binding a socket to it, in Linux's abstract namespace. The socket never
// listens or connects. That namespace has the same extent as the loopback ports that such names
// refer to.

#include "ring/client/reservation.h"

#include <fmt/format.h>

#include <sys/socket.h>
#include <sys/un.h>

namespace gr::qec::ring {

std::optional<file_descriptor> try_reserve(const std::string& name) {
    // An abstract address starts with a zero byte. The name itself may be too long for it.
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    fmt::format_to(address.sun_path + 1, "gr-qec/{:x}", std::hash<std::string>()(name));
    file_descriptor held(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (held.get() >= 0 &&
        bind(held.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0)
        return held;
    if (errno != EADDRINUSE)
        throw_for_errno(errno, "reserve " + name);
    return std::nullopt;
}

} // namespace gr::qec::ring
