#pragma once

#include "ring/client/connection.h"

#include <gnuradio/qec/gpu/detail/backoff.h>

#include <functional>
#include <vector>

namespace gr::qec::ring {

/// Makes calls over a connection, as many at once as lose none, and matches the replies to them.
class caller {
public:
    struct request {
        uint32_t function_id;
        std::optional<uint64_t> key;
        /// Sent after the key.
        std::span<const uint8_t> args;
    };

    struct reply {
        int32_t status;
        std::span<const uint8_t> result;
    };

    using stop_check = std::function<bool()>;

    struct batch {
        size_t count;
        std::function<request(size_t index)> request_at;
        std::function<void(size_t index, const reply&)> take;
        /// Asked now and then during a wait. True ends it.
        stop_check should_stop;
    };

    caller(std::unique_ptr<connection> opened, std::chrono::duration<double> timeout);

    /// The most that a request's key and arguments, or a result, can be.
    size_t most_payload_bytes() const;
    uint32_t num_unanswered() const { return d_next_id - d_awaited_id; }

    /// False if there is no room now.
    bool try_send(const request& next);
    /// The oldest call's, valid until the next poll. Throws std::runtime_error if a reply is lost
    /// or never comes.
    std::optional<reply> try_receive();
    /// After each round of those two: lets time pass if nothing has moved for long. Returns false
    /// if `should_stop` says so.
    bool pause(bool has_moved, const stop_check& should_stop, bool may_sleep = true);

    /// Makes the first of those calls: for about a millisecond, so that results flow on. Returns
    /// how many were answered.
    size_t run(const batch& calls);

private:
    using clock = std::chrono::steady_clock;

    reply parse_reply(std::span<const uint8_t> frame, uint32_t id) const;

    std::unique_ptr<connection> d_connection;
    std::chrono::duration<double> d_timeout;
    std::vector<uint8_t> d_frame;
    uint32_t d_next_id;
    uint32_t d_awaited_id;
    gpu::detail::backoff d_backoff;
    /// Whether the last send found no room.
    bool d_was_send_refused = false;
    std::optional<clock::time_point> d_waiting_since;
    std::optional<std::string> d_failure;
};

} // namespace gr::qec::ring
