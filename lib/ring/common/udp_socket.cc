// Implements a non-blocking IPv4 UDP socket on Linux. Its buffers are enlarged to hold a given
// number of datagrams, since the system silently drops those that do not fit.

#include "ring/common/udp_socket.h"

#include <fmt/format.h>

#include <arpa/inet.h>
#include <linux/sock_diag.h>
#include <poll.h>

namespace gr::qec::ring {

sockaddr_in socket_address(const std::string& text, uint16_t port) {
    sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
    if (inet_pton(AF_INET, text == "localhost" ? loopback : text.c_str(), &address.sin_addr) != 1)
        throw std::invalid_argument(fmt::format("'{}' is not an IPv4 address or localhost", text));
    return address;
}

udp_socket::udp_socket(uint32_t num_datagrams, uint32_t datagram_bytes)
    : d_socket(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
    if (get() < 0)
        throw_for_errno(errno, "open a UDP socket");
    // The system charges a datagram up to twice its size, and a kilobyte for its own records.
    const uint32_t bytes_per_datagram = 2 * datagram_bytes + 1024;
    const auto requested_bytes =
        static_cast<int>(std::min<uint64_t>(uint64_t{num_datagrams} * bytes_per_datagram, 1 << 29));
    const auto size_of = [&](int buffer) {
        int bytes = 0;
        socklen_t size = sizeof(bytes);
        getsockopt(get(), SOL_SOCKET, buffer, &bytes, &size);
        return bytes;
    };
    for (const int buffer : {SO_RCVBUF, SO_SNDBUF})
        if (size_of(buffer) < requested_bytes)
            setsockopt(get(), SOL_SOCKET, buffer, &requested_bytes, sizeof(requested_bytes));
    d_capacity = size_of(SO_RCVBUF) / bytes_per_datagram;
}

uint16_t udp_socket::bind(const std::string& address, uint16_t port) {
    sockaddr_in local = socket_address(address, port);
    socklen_t size = sizeof(local);
    if (::bind(get(), reinterpret_cast<sockaddr*>(&local), size) != 0 ||
        getsockname(get(), reinterpret_cast<sockaddr*>(&local), &size) != 0)
        throw_for_errno(errno, fmt::format("bind UDP port {} on {}", port, address));
    return ntohs(local.sin_port);
}

void udp_socket::connect(const std::string& address, uint16_t port) {
    const sockaddr_in peer = socket_address(address, port);
    if (::connect(get(), reinterpret_cast<const sockaddr*>(&peer), sizeof(peer)) != 0)
        throw_for_errno(errno, fmt::format("reach UDP port {} on {}", port, address));
}

void udp_socket::await_input(std::chrono::nanoseconds time) const {
    pollfd input{.fd = get(), .events = POLLIN};
    const timespec limit{time.count() / std::nano::den, time.count() % std::nano::den};
    ppoll(&input, 1, &limit, nullptr);
}

uint64_t udp_socket::num_dropped() const {
    uint32_t meminfo[SK_MEMINFO_VARS] = {};
    socklen_t size = sizeof(meminfo);
    getsockopt(get(), SOL_SOCKET, SO_MEMINFO, meminfo, &size);
    return meminfo[SK_MEMINFO_DROPS];
}

} // namespace gr::qec::ring
