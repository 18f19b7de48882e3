#include "ring/caller.h"

#include <gnuradio/qec/gpu/detail/idler.h>
#include <gnuradio/qec/ring/detail/position.h>

#include <fmt/format.h>

namespace gr::qec::ring {

caller::caller(std::unique_ptr<connection> link, std::chrono::duration<double> timeout)
    : d_link(std::move(link)), d_timeout(timeout), d_frame(d_link->shape().buffer_bytes()),
      d_next_id(d_link->shape().first_count + 1) {}

size_t caller::most_payload_bytes() const {
    return d_link->shape().slot_bytes - detail::header_bytes;
}

bool caller::try_send(const request& next, uint32_t id) {
    uint8_t* end = d_frame.data() + detail::header_bytes;
    if (next.key)
        end = std::copy_n(reinterpret_cast<const uint8_t*>(&*next.key), sizeof(uint64_t), end);
    end = std::ranges::copy(next.args, end).out;
    const auto length = static_cast<uint32_t>(end - d_frame.data());
    detail::set_header(d_frame.data(), {detail::request_magic, next.function_id,
                                        length - detail::header_bytes, id, 0});
    return d_link->try_send({d_frame.data(), length});
}

caller::reply caller::open(std::span<const uint8_t> frame, uint32_t id) const {
    const detail::header answered = detail::header_of(frame.data());
    if (frame.size() < detail::header_bytes || answered.magic != detail::reply_magic ||
        answered.num_bytes > frame.size() - detail::header_bytes)
        throw std::runtime_error(fmt::format("what came for request {} is not a whole reply", id));
    if (answered.request_id != id)
        throw std::runtime_error(
            fmt::format("the reply to request {} was lost: that to {} came in its place", id,
                        answered.request_id));
    return {static_cast<int32_t>(answered.code),
            frame.subspan(detail::header_bytes, answered.num_bytes)};
}

size_t caller::run(const batch& calls) {
    using clock = std::chrono::steady_clock;
    const uint32_t first_id = d_next_id;
    clock::time_point heard = clock::now();
    const clock::time_point last_send = heard + std::chrono::milliseconds(1);
    size_t count = calls.count;
    size_t num_sent = 0;
    size_t num_answered = 0;
    std::optional<std::string> trouble;
    bool is_stopping = false;
    const auto look_around = [&](std::chrono::nanoseconds time) {
        is_stopping = calls.should_stop();
        trouble = d_link->trouble();
        if (!trouble && clock::now() - heard > d_timeout)
            trouble = fmt::format("none came for {} s", d_timeout.count());
        d_link->doze(time);
    };
    for (detail::idler pace; num_answered < count && !is_stopping;) {
        while (num_sent < count && num_sent - num_answered < d_link->window() &&
               try_send(calls.request_at(num_sent), d_next_id)) {
            ++num_sent;
            ++d_next_id;
        }
        const std::span<const uint8_t> frame = d_link->try_receive();
        const auto id = static_cast<uint32_t>(first_id + num_answered);
        if (!frame.empty()) {
            calls.take(num_answered++, open(frame, id));
            heard = clock::now();
            count = heard > last_send ? num_sent : count;
        } else if (trouble) {
            throw std::runtime_error(fmt::format("request {} got no reply: {}", id, *trouble));
        }
        pace.after_poll(!frame.empty(), look_around);
    }
    return num_answered;
}

} // namespace gr::qec::ring
