// The client's side of remote procedure calls over a ring: it builds request frames, keeps several
// in flight, and checks the replies.

#pragma once

#include "ring/client/connection.h"

#include <gnuradio/qec/gpu/detail/backoff.h>

#include <functional>
#include <vector>

namespace gr::qec::ring {

/// Makes calls over a connection, and matches the replies to them. It keeps as many calls in flight
/// as the connection can carry without loss. Only one thread may use it.
class caller {
public:
    /// One call to make.
    struct request {
        uint32_t function_id;
        /// If there is a routing key, it is sent as the first 8 bytes of the payload.
        std::optional<uint64_t> key;
        /// The rest of the payload, which is sent after the key.
        std::span<const uint8_t> args;
    };

    /// The outcome of one call. `result` points into the connection's buffer.
    struct reply {
        int32_t status;
        std::span<const uint8_t> result;
    };

    /// Returns true to end a wait early.
    using stop_check = std::function<bool()>;

    /// A sequence of `count` calls for run() to make.
    struct batch {
        size_t count;
        /// Gives a request. It may be asked for the same index again.
        std::function<request(size_t index)> request_at;
        /// Receives each reply, in order.
        std::function<void(size_t index, const reply&)> take;
        /// This is asked now and then during a wait.
        stop_check should_stop;
    };

    /// `timeout` is how long to wait without progress before the oldest call counts as lost.
    caller(std::unique_ptr<connection> opened, std::chrono::duration<double> timeout);

    /// Returns the largest size of a request's key and arguments together, or of a result.
    size_t max_payload_bytes() const;
    /// Returns the number of calls that were sent and whose replies have not been received.
    uint32_t num_unanswered() const { return d_next_id - d_awaited_id; }

    /// Sends a request, or returns false if the connection cannot take one now. Throws
    /// std::invalid_argument if the request does not fit a slot.
    bool try_send(const request& next);
    /// Returns the reply to the oldest unanswered call, if it has arrived. Its result is valid
    /// until the next poll. Throws std::runtime_error if a reply is malformed or lost, or if
    /// pause() has found that none will come.
    std::optional<reply> try_receive();
    /// Call this after each round of try_send() and try_receive(), with whether either succeeded.
    /// When nothing has moved for a while, it checks for a timeout or a dead server, and sleeps, or
    /// only yields if `may_sleep` is false. Returns false if `should_stop` asks to stop.
    bool pause(bool has_moved, const stop_check& should_stop, bool may_sleep = true);

    /// Makes the first calls of a batch, and returns how many were answered. It stops sending after
    /// about a millisecond, so that a block can pass its results on.
    size_t run(const batch& calls);

private:
    using clock = std::chrono::steady_clock;

    /// Checks that a frame is a whole reply to request `id`, and throws std::runtime_error if not.
    reply parse_reply(std::span<const uint8_t> frame, uint32_t id) const;

    std::unique_ptr<connection> d_connection;
    std::chrono::duration<double> d_timeout;
    /// The buffer in which requests are built.
    std::vector<uint8_t> d_frame;
    /// The id of the next request to send.
    uint32_t d_next_id;
    /// The id of the oldest request that has no reply yet.
    uint32_t d_awaited_id;
    gpu::detail::backoff d_backoff;
    /// Whether the connection refused the last send.
    bool d_was_send_refused = false;
    /// The start of the current wait, from which the timeout is measured.
    std::optional<clock::time_point> d_waiting_since;
    /// Why no more replies will come, once that is known.
    std::optional<std::string> d_failure;
};

} // namespace gr::qec::ring
