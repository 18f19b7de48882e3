#pragma once

#include <gnuradio/qec/api.h>

#include "ring/transport/descriptor.h"

#include <netinet/in.h>

#include <chrono>
#include <cstdint>

namespace gr::qec::ring {

constexpr uint32_t max_datagram_bytes = 65507;
constexpr uint32_t default_udp_slots = 8;
constexpr const char* loopback = "127.0.0.1";

/// Throws std::invalid_argument unless the text is an IPv4 address or "localhost".
sockaddr_in socket_address(const std::string& text, uint16_t port);

/// An IPv4 socket that never blocks. Its failures throw std::invalid_argument.
class QEC_API udp_socket {
public:
    /// Its buffers hold at least that many datagrams of that size, if the system allows.
    udp_socket(uint32_t num_datagrams, uint32_t datagram_bytes);

    /// Returns the port, which the system chooses for 0.
    uint16_t bind(const std::string& address, uint16_t port);
    void connect(const std::string& address, uint16_t port);

    /// How many of those datagrams it does hold.
    uint32_t capacity() const { return d_capacity; }
    int get() const { return d_socket.get(); }
    void await_input(std::chrono::nanoseconds time) const;
    /// Datagrams that came while its buffer was full.
    uint64_t num_dropped() const;

private:
    descriptor d_socket;
    uint32_t d_capacity;
};

} // namespace gr::qec::ring
