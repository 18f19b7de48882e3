#pragma once

#include "ring/connection.h"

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

    struct batch {
        size_t count;
        std::function<request(size_t index)> request_at;
        std::function<void(size_t index, const reply&)> take;
        /// Asked now and then during a wait. True ends it.
        std::function<bool()> should_stop;
    };

    caller(std::unique_ptr<connection> link, std::chrono::duration<double> timeout);

    /// The most that a request's key and arguments, or a result, can be.
    size_t most_payload_bytes() const;

    /// Makes the first of those calls: for about a millisecond, so that results flow on. Returns
    /// how many were answered. Throws std::runtime_error if a reply is lost or never comes.
    size_t run(const batch& calls);

private:
    bool try_send(const request& next, uint32_t id);
    reply open(std::span<const uint8_t> frame, uint32_t id) const;

    const std::unique_ptr<connection> d_link;
    const std::chrono::duration<double> d_timeout;
    std::vector<uint8_t> d_frame;
    uint32_t d_next_id;
};

} // namespace gr::qec::ring
