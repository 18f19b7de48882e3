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

/// A client's end of a transport, for one thread. Replies come in the order of the requests. Frames
/// are aligned to 8 bytes, and padded to that.
class connection {
public:
    connection() = default;
    connection(const connection&) = delete;
    connection& operator=(const connection&) = delete;
    virtual ~connection() = default;

    virtual const detail::geometry& shape() const = 0;
    /// With at most this many requests unanswered, none is lost.
    virtual uint32_t window() const = 0;

    /// False if there is no room now.
    virtual bool try_send(std::span<const uint8_t> frame) = 0;
    /// Empty if no reply has come. Valid until the next call.
    virtual std::span<const uint8_t> try_receive() = 0;

    /// Why no reply will come but those that already have. It may cost a system call.
    virtual std::optional<std::string> trouble() = 0;
    /// Sleeps at most that long.
    virtual void wait_for_reply(std::chrono::nanoseconds time) {
        std::this_thread::sleep_for(time);
    }
};

struct udp_endpoint {
    detail::geometry shape;
    std::string host;
    uint16_t port;
};

/// Reads the line that a udp or shm transport gives as its endpoint, or a UDP port or HOST:PORT.
/// For shm it gives the ring's file. Throws std::invalid_argument for anything else.
QEC_API std::variant<udp_endpoint, std::string> parse_endpoint(const std::string& endpoint);

/// Connects to it. Throws std::invalid_argument also if no shm server is there.
QEC_API std::unique_ptr<connection> dial(const std::string& endpoint);

std::unique_ptr<connection> connect_udp(const udp_endpoint& endpoint);
std::unique_ptr<connection> connect_channel(const std::string& path);

} // namespace gr::qec::ring
