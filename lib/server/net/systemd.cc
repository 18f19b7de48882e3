// Implements systemd's notifications, each of which is one datagram to a Unix socket.

#include "server/net/systemd.h"

#include "ring/common/settings.h"

// Boost 1.74's Asio uses std::exchange without including this.
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/datagram_protocol.hpp>

namespace gr::qec::server {

void notify_systemd(const std::string& lines) {
    using protocol = boost::asio::local::datagram_protocol;
    const char* variable = std::getenv("NOTIFY_SOCKET");
    if (variable == nullptr)
        return;
    std::string path = variable;
    // This stands for a name in Linux's abstract namespace.
    if (path.starts_with('@'))
        path.front() = '\0';
    try {
        boost::asio::io_context context;
        protocol::socket socket(context, protocol());
        socket.non_blocking(true);
        socket.send_to(boost::asio::buffer(lines), protocol::endpoint(path));
    } catch (const boost::system::system_error&) { // NOLINT(bugprone-empty-catch)
        // systemd acts on a notification that it misses, and serving must go on meanwhile.
    }
}

std::optional<std::chrono::microseconds> watchdog_period() {
    const char* period = std::getenv("WATCHDOG_USEC");
    const char* process = std::getenv("WATCHDOG_PID");
    if (period == nullptr || (process != nullptr && process != std::to_string(getpid())))
        return std::nullopt;
    return std::chrono::microseconds(
        ring::parse_number("WATCHDOG_USEC", period, 1, UINT64_MAX >> 12));
}

} // namespace gr::qec::server
