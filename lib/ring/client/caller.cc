// Implements ring::caller, which makes pipelined calls over a connection. Requests get consecutive
// ids, and replies come in the same order, so a reply with any other id means that one was lost.

#include "ring/client/caller.h"

#include <gnuradio/qec/ring/detail/position.h>

#include <fmt/format.h>

namespace gr::qec::ring {

caller::caller(std::unique_ptr<connection> opened, std::chrono::duration<double> timeout)
    : d_connection(std::move(opened)), d_timeout(timeout),
      d_frame(d_connection->shape().buffer_bytes()),
      d_next_id(d_connection->shape().first_count + 1), d_awaited_id(d_next_id) {}

size_t caller::max_payload_bytes() const {
    return d_connection->shape().slot_bytes - detail::header_bytes;
}

bool caller::try_send(const request& next) {
    if (num_unanswered() == d_connection->window())
        return false;
    if (next.args.size() + (next.key ? sizeof(uint64_t) : 0) > max_payload_bytes())
        throw std::invalid_argument("a request is longer than the ring's slots: raise --slot-size");
    uint8_t* end = d_frame.data() + detail::header_bytes;
    if (next.key)
        end = std::copy_n(reinterpret_cast<const uint8_t*>(&*next.key), sizeof(uint64_t), end);
    end = std::ranges::copy(next.args, end).out;
    const auto length = static_cast<uint32_t>(end - d_frame.data());
    detail::set_header(d_frame.data(), {detail::request_magic, next.function_id,
                                        length - detail::header_bytes, d_next_id, 0});
    d_was_send_refused = !d_connection->try_send({d_frame.data(), length});
    d_next_id += d_was_send_refused ? 0 : 1;
    return !d_was_send_refused;
}

caller::reply caller::parse_reply(std::span<const uint8_t> frame, uint32_t id) const {
    const detail::header reply_header = detail::header_of(frame.data());
    if (frame.size() < detail::header_bytes || reply_header.magic != detail::reply_magic ||
        reply_header.num_bytes > frame.size() - detail::header_bytes)
        throw std::runtime_error(fmt::format("what came for request {} is not a whole reply", id));
    if (reply_header.request_id != id)
        throw std::runtime_error(
            fmt::format("the reply to request {} was lost: that to {} came in its place", id,
                        reply_header.request_id));
    return {static_cast<int32_t>(reply_header.code),
            frame.subspan(detail::header_bytes, reply_header.num_bytes)};
}

std::optional<caller::reply> caller::try_receive() {
    const std::span<const uint8_t> frame =
        num_unanswered() > 0 ? d_connection->try_receive() : std::span<const uint8_t>();
    if (!frame.empty())
        return parse_reply(frame, d_awaited_id++);
    // A failure is reported only after the replies that had already arrived have been read.
    if (d_failure)
        throw std::runtime_error(
            fmt::format("request {} got no reply: {}", d_awaited_id, *d_failure));
    return std::nullopt;
}

/// Backs off when nothing has moved for a while, and checks for a timeout or a dead server.
bool caller::pause(bool has_moved, const stop_check& should_stop, bool may_sleep) {
    if (has_moved)
        d_waiting_since.reset();
    bool keeps_going = true;
    d_backoff.after_poll(has_moved, [&](std::chrono::nanoseconds time) {
        keeps_going = !should_stop();
        if (num_unanswered() > 0 || d_was_send_refused) {
            d_waiting_since = d_waiting_since.value_or(clock::now());
            d_failure = d_connection->failure_reason();
            if (!d_failure && clock::now() - *d_waiting_since > d_timeout)
                d_failure = fmt::format("none came for {} s", d_timeout.count());
        }
        may_sleep ? d_connection->wait_for_reply(time) : std::this_thread::yield();
    });
    return keeps_going;
}

/// Makes the first calls of a batch, and returns how many were answered.
size_t caller::run(const batch& calls) {
    const clock::time_point last_send = clock::now() + std::chrono::milliseconds(1);
    size_t count = calls.count;
    size_t num_sent = 0;
    size_t num_answered = 0;
    for (bool keeps_going = true; num_answered < count && keeps_going;) {
        while (num_sent < count && num_unanswered() < d_connection->window() &&
               try_send(calls.request_at(num_sent)))
            ++num_sent;
        const std::optional<reply> answer = try_receive();
        if (answer) {
            calls.take(num_answered++, *answer);
            // Once the time is up, the batch ends with the calls that are already in flight.
            count = clock::now() > last_send ? num_sent : count;
        }
        keeps_going = pause(answer.has_value(), calls.should_stop);
    }
    return num_answered;
}

} // namespace gr::qec::ring
