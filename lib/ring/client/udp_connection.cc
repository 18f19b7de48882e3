// A client's connection to a ring over UDP, with one frame in each datagram. Nothing is sent again,
// so the client avoids loss by keeping few enough requests in flight for the server's socket
// buffer.

#include "ring/client/connection.h"
#include "ring/common/udp_socket.h"

#include <gnuradio/qec/ring/detail/channel_port.h>

#include <algorithm>

namespace gr::qec::ring {
namespace {

/// The connection over one non-blocking socket, which is connected to the server's address.
class udp_connection final : public connection {
public:
    explicit udp_connection(const udp_endpoint& endpoint)
        : d_shape(endpoint.shape),
          d_socket(detail::max_channels * d_shape.num_slots, d_shape.slot_bytes),
          d_reply(d_shape.buffer_bytes()) {
        d_socket.connect(endpoint.host, endpoint.port);
    }

    const detail::geometry& shape() const override { return d_shape; }

    /// The server's buffer is assumed to be as large as this socket's, and to be shared by
    /// `max_channels` clients. The window is one client's share of it.
    uint32_t window() const override {
        constexpr uint32_t max_in_flight = 8;
        return std::clamp(d_socket.capacity() / detail::max_channels, 1U,
                          std::min(d_shape.num_slots, max_in_flight));
    }

    bool try_send(std::span<const uint8_t> frame) override {
        return succeeded(send(d_socket.get(), frame.data(), frame.size(), 0));
    }

    std::span<const uint8_t> try_receive() override {
        const ssize_t length = recv(d_socket.get(), d_reply.data(), d_reply.size(), 0);
        return {d_reply.data(), succeeded(length) ? static_cast<size_t>(length) : 0};
    }

    std::optional<std::string> failure_reason() override { return d_failure; }
    void wait_for_reply(std::chrono::nanoseconds time) override { d_socket.await_input(time); }

private:
    /// Returns whether a send or a receive succeeded. It records any error that trying again will
    /// not cure.
    bool succeeded(ssize_t result) {
        if (result < 0 && errno != EAGAIN && errno != EINTR && errno != ENOBUFS)
            d_failure = errno == ECONNREFUSED ? "no server listens on its UDP port"
                                              : std::generic_category().message(errno);
        return result >= 0;
    }

    const detail::geometry d_shape;
    udp_socket d_socket;
    std::vector<uint8_t> d_reply;
    /// The last such error, as a message for the user.
    std::optional<std::string> d_failure;
};

} // namespace

std::unique_ptr<connection> connect_udp(const udp_endpoint& endpoint) {
    return std::make_unique<udp_connection>(endpoint);
}

} // namespace gr::qec::ring
