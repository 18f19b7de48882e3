// A client's connection to a ring, over UDP or shared memory, and the functions that open one from
// the text of an endpoint.

#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/ring/detail/position.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <variant>

namespace gr::qec::ring {

/// A client's end of a transport, which sends and receives whole frames without blocking. Only one
/// thread may use it. Replies come in the order of the requests. Buffers that hold frames must be
/// aligned and padded to 8 bytes.
class connection {
public:
    connection() = default;
    connection(const connection&) = delete;
    connection& operator=(const connection&) = delete;
    virtual ~connection() = default;

    /// Returns the number and size of the ring's slots.
    virtual const detail::geometry& shape() const = 0;
    /// Returns how many requests may be unanswered at once without any being lost.
    virtual uint32_t window() const = 0;

    /// Sends a frame, or returns false if the connection cannot take one now.
    virtual bool try_send(std::span<const uint8_t> frame) = 0;
    /// Returns the next reply, or an empty span if none has arrived. The bytes are valid until the
    /// next call.
    virtual std::span<const uint8_t> try_receive() = 0;

    /// Returns the reason, if there is one, why no replies will come beyond those that have already
    /// arrived. It may cost a system call.
    virtual std::optional<std::string> failure_reason() = 0;
    /// Sleeps for at most `time`. A connection that can tell when a reply arrives wakes earlier.
    virtual void wait_for_reply(std::chrono::nanoseconds time) {
        std::this_thread::sleep_for(time);
    }
};

/// The address of a UDP server, and the size that the client assumes its ring has.
struct udp_endpoint {
    detail::geometry shape;
    std::string host;
    uint16_t port;
};

/// Parses an endpoint, which is a UDP port, HOST:PORT, or the line of key=value words that a udp or
/// shm transport gives. For shm it returns the path of the ring's file. Throws
/// std::invalid_argument for any other text.
QEC_API std::variant<udp_endpoint, std::string> parse_endpoint(const std::string& endpoint);

/// Returns a name for the ring at an endpoint, which is the same however the endpoint is spelled.
/// Throws what parse_endpoint() does.
QEC_API std::string ring_name(const std::string& endpoint);

/// Connects to an endpoint. Throws std::invalid_argument if parse_endpoint() does, or if no server
/// runs the shm ring that it names.
QEC_API std::unique_ptr<connection> connect_to(const std::string& endpoint);

/// Opens a UDP socket to a server. A missing server shows only after the first send.
std::unique_ptr<connection> connect_udp(const udp_endpoint& endpoint);
/// Claims a channel in the shared-memory file at `path`. Throws std::invalid_argument if the file
/// has no server or no free channel.
std::unique_ptr<connection> connect_channel(const std::string& path);

} // namespace gr::qec::ring
