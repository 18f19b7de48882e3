// A client's connection to a ring over UDP, with one frame in each datagram. Nothing is sent again,
// so the client avoids loss by keeping few enough requests in flight for the server's socket
// buffer.

#include "ring/client/connection.h"
#include "ring/common/server_instance.h"
#include "ring/common/udp_socket.h"

#include <gnuradio/qec/ring/detail/channel_port.h>

#include <algorithm>
#include <utility>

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

    /// A frame whose timestamp is 0 gets one that names the server's instance.
    bool try_send(std::span<const uint8_t> frame) override {
        if (d_has_restarted)
            return false;
        if (frame.size() < detail::header_bytes || detail::header_of(frame.data()).timestamp != 0)
            return succeeded(send(d_socket.get(), frame.data(), frame.size(), 0));
        // A caller may send many requests before it reads a reply, so the first is peeked at.
        if (detail::header first{};
            !d_instance && succeeded(recv(d_socket.get(), &first, sizeof(first), MSG_PEEK)) &&
            is_tagged(first.timestamp))
            d_instance = first.timestamp;
        const uint64_t timestamp = d_instance.value_or(timestamp_naming(0));
        d_request.assign(frame.begin(), frame.end());
        std::memcpy(d_request.data() + offsetof(detail::header, timestamp), &timestamp,
                    sizeof(timestamp));
        return succeeded(send(d_socket.get(), d_request.data(), d_request.size(), 0));
    }

    std::span<const uint8_t> try_receive() override {
        const ssize_t length = recv(d_socket.get(), d_reply.data(), d_reply.size(), 0);
        if (!succeeded(length) || d_has_restarted)
            return {};
        if (detail::header reply = detail::header_of(d_reply.data());
            length >= detail::header_bytes && is_tagged(reply.timestamp)) {
            d_has_restarted = d_instance.value_or(reply.timestamp) != reply.timestamp;
            d_instance = std::exchange(reply.timestamp, 0);
            detail::set_header(d_reply.data(), reply);
        }
        return {d_reply.data(), d_has_restarted ? 0 : static_cast<size_t>(length)};
    }

    std::optional<std::string> failure_reason() override {
        if (d_has_restarted)
            return "its server has been restarted, and has lost what this client sent before";
        return d_failure;
    }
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
    std::vector<uint8_t> d_request;
    std::vector<uint8_t> d_reply;
    /// The timestamp with which the server has named its instance, once a reply has come.
    std::optional<uint64_t> d_instance;
    /// Whether a later reply has named another instance.
    bool d_has_restarted = false;
    /// The last such error, as a message for the user.
    std::optional<std::string> d_failure;
};

} // namespace

std::unique_ptr<connection> connect_udp(const udp_endpoint& endpoint) {
    return std::make_unique<udp_connection>(endpoint);
}

} // namespace gr::qec::ring
