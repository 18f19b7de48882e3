// The udp transport. Each datagram that reaches its socket is one request, which goes into the next
// slot of the ring. The reply goes back to the address from which the request came.

#include "ring/common/server_instance.h"
#include "ring/common/settings.h"
#include "ring/common/udp_socket.h"
#include "ring/transport/forwarding_transport.h"

#include <fmt/format.h>

#include <random>

namespace gr::qec::ring {
namespace {

constexpr const char* any_address = "0.0.0.0";

/// The server's socket, with the sender of the request in each slot.
class udp_transport final : public forwarding_transport {
public:
    explicit udp_transport(const provider_options& options)
        : forwarding_transport(options), d_address(options.address),
          d_socket(detail::max_channels * shape().num_slots, shape().slot_bytes),
          d_port(d_socket.bind(d_address, options.port)), d_senders(shape().num_slots) {
        // A connected client takes replies only from the address that it sent to. So a socket that
        // is bound to all addresses must learn each request's destination, and reply from there.
        const int on = d_address == any_address ? 1 : 0;
        setsockopt(d_socket.get(), IPPROTO_IP, IP_PKTINFO, &on, sizeof(on));
    }
    ~udp_transport() override { forwarding_transport::disconnect(); }

    /// Values that a client would assume anyway are left out.
    std::string endpoint() const override {
        std::string line = fmt::format("transport=udp port={}", d_port);
        if (d_address != loopback && d_address != any_address)
            line += " host=" + d_address;
        if (shape().num_slots != default_udp_slots)
            line += fmt::format(" num-slots={}", shape().num_slots);
        if (shape().slot_bytes != default_slot_bytes)
            line += fmt::format(" slot-size={}", shape().slot_bytes);
        return line;
    }

    std::unique_ptr<connection> open_connection() override {
        if (++d_num_clients > detail::max_channels)
            throw std::invalid_argument(
                fmt::format("a ring takes {} clients of its own flowgraph", detail::max_channels));
        return connect_to(endpoint());
    }

    void add_losses_to(counters& sum) const override {
        sum.overruns += d_socket.num_dropped();
        sum.unsent_replies += d_num_unsent;
    }

    void stop_accepting() override { d_input = input_state::closing; }
    bool is_drained() const override {
        return d_input == input_state::closed && forwarding_transport::is_drained();
    }

private:
    /// Whether requests are taken. While `closing`, the transport takes those that wait in the
    /// socket, and it becomes `closed` when there are no more.
    enum class input_state { open, closing, closed };

    /// Where a request came from, and so where its reply goes.
    struct sender {
        sockaddr_in address;
        /// The local address that the client sent to, as the IP_PKTINFO control message that
        /// recvmsg() gives and sendmsg() takes.
        alignas(cmsghdr) char destination[CMSG_SPACE(sizeof(in_pktinfo))];
        /// The size of that message, which is 0 if the socket is bound to one address.
        size_t destination_bytes;
    };

    /// Describes one datagram from or to `client`, for recvmsg() or sendmsg().
    msghdr message_header(sender& client, iovec& contents, size_t control_bytes) const {
        return {.msg_name = &client.address,
                .msg_namelen = sizeof(client.address),
                .msg_iov = &contents,
                .msg_iovlen = 1,
                .msg_control = control_bytes > 0 ? client.destination : nullptr,
                .msg_controllen = control_bytes};
    }

    /// Takes the function away from a request that continues a conversation with an earlier server,
    /// so that it is refused and changes nothing.
    void refuse_if_for_another_instance(uint8_t* frame) const {
        detail::header request = detail::header_of(frame);
        if (is_tagged(request.timestamp) && request.timestamp != timestamp_naming(0) &&
            request.timestamp != d_instance) {
            request.code = 0;
            detail::set_header(frame, request);
        }
    }

    detail::poll_result receive(uint32_t slot, uint8_t* frame) override {
        const input_state state = d_input;
        if (state == input_state::closed)
            return {};
        sender& from = d_senders[slot];
        iovec contents{frame, shape().slot_bytes};
        msghdr datagram = message_header(from, contents, sizeof(sender::destination));
        // With MSG_TRUNC, the result is the datagram's full length, even if it exceeds the slot.
        const ssize_t length = recvmsg(d_socket.get(), &datagram, MSG_TRUNC);
        if (length < 0) {
            if (state == input_state::closing)
                d_input = input_state::closed;
            return {};
        }
        from.destination_bytes = datagram.msg_controllen;
        if (length >= detail::header_bytes)
            refuse_if_for_another_instance(frame);
        // Clients whose addresses hash alike merely share one order of replies.
        const uint32_t source =
            ntohl(from.address.sin_addr.s_addr) * 97 + ntohs(from.address.sin_port);
        return {static_cast<uint32_t>(length), source % num_sources};
    }

    /// A reply is always padded to a whole slot, as CUDA-Q's clients expect. One that the system
    /// refuses for good is counted and dropped.
    bool send(uint32_t slot, uint8_t* reply, uint32_t length) override {
        if (length == 0)
            return true;
        if (is_tagged(detail::header_of(reply).timestamp))
            std::memcpy(reply + offsetof(detail::header, timestamp), &d_instance,
                        sizeof(d_instance));
        iovec contents{reply, shape().slot_bytes};
        std::memset(reply + length, 0, contents.iov_len - length);
        const msghdr datagram =
            message_header(d_senders[slot], contents, d_senders[slot].destination_bytes);
        if (sendmsg(d_socket.get(), &datagram, 0) >= 0)
            return true;
        if (errno == EAGAIN || errno == EINTR)
            return false;
        ++d_num_unsent;
        return true;
    }

    void await_frame(std::chrono::nanoseconds time) override {
        d_input == input_state::closed ? std::this_thread::sleep_for(std::min(time, long_sleep))
                                       : d_socket.await_input(time);
    }

    const std::string d_address;
    udp_socket d_socket;
    const uint16_t d_port;
    /// The timestamp that names this instance of the server.
    const uint64_t d_instance = timestamp_naming(std::random_device()() | 1U);
    std::vector<sender> d_senders;
    std::atomic<input_state> d_input{input_state::open};
    /// The number of connections that open_connection() was asked for.
    uint32_t d_num_clients = 0;
    std::atomic<uint64_t> d_num_unsent{0};
};

} // namespace

std::unique_ptr<transport> open_udp(const arguments& args) {
    return std::make_unique<udp_transport>(*parse_provider_options("udp", args));
}

} // namespace gr::qec::ring
