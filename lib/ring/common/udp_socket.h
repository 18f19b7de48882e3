// The UDP socket that the udp transport and its clients both use.

#pragma once

#include <gnuradio/qec/api.h>

#include "ring/common/file_descriptor.h"

#include <netinet/in.h>

#include <chrono>
#include <cstdint>

namespace gr::qec::ring {

/// The largest payload of a UDP datagram over IPv4.
constexpr uint32_t max_datagram_bytes = 65507;
/// The number of slots of a UDP ring when no `num-slots` is given.
constexpr uint32_t default_udp_slots = 8;
constexpr const char* loopback = "127.0.0.1";

/// Makes a socket address. Throws std::invalid_argument unless `text` is an IPv4 address or
/// "localhost". No name is looked up.
sockaddr_in socket_address(const std::string& text, uint16_t port);

/// An IPv4 UDP socket that never blocks. Its failures throw std::invalid_argument.
class QEC_API udp_socket {
public:
    /// Opens a socket whose buffers hold at least `num_datagrams` of that size, if the system
    /// allows.
    udp_socket(uint32_t num_datagrams, uint32_t datagram_bytes);

    /// Binds the socket, and returns its port. For port 0, the system chooses a free one.
    uint16_t bind(const std::string& address, uint16_t port);
    /// Sets the one peer to which the socket sends, and from which it receives.
    void connect(const std::string& address, uint16_t port);

    /// Returns how many datagrams of the constructor's size the receive buffer really holds.
    uint32_t capacity() const { return d_capacity; }
    /// Returns the file descriptor, for sending and receiving.
    int get() const { return d_socket.get(); }
    /// Sleeps until a datagram can be read, or for at most `time`.
    void await_input(std::chrono::nanoseconds time) const;
    /// Returns how many datagrams the system dropped because the receive buffer was full.
    uint64_t num_dropped() const;

private:
    file_descriptor d_socket;
    uint32_t d_capacity;
};

} // namespace gr::qec::ring
