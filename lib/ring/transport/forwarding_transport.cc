#include "ring/transport/forwarding_transport.h"

#include "util/cpu_cores.h"

#include <gnuradio/qec/gpu/detail/backoff.h>

namespace gr::qec::ring {

relay::relay(const wire_options& given)
    : d_ring(given.shape), d_view(d_ring.seen_by(gpu::host_device())), d_ignored(given.ignored),
      d_filled(given.shape.first()), d_sent(given.shape.first()), d_of_slot(given.shape.num_slots) {
    if (given.pinned_for)
        d_ring.seen_by(gpu::open_device(*given.pinned_for));
}

bool relay::try_send(uint32_t slot) {
    turn_taking& place = d_of_slot[slot];
    if (place.is_sent || place.ticket != d_num_sent[place.source] ||
        detail::acquire(d_view.tx_flags[slot]) == 0)
        return false;
    uint8_t* reply = d_view.tx_data + slot * d_view.tx_stride;
    const detail::header answered = detail::header_of(reply);
    const uint32_t most = d_view.shape.slot_bytes - detail::header_bytes;
    const bool is_reply = answered.magic == detail::reply_magic;
    if (!send(slot, reply,
              is_reply ? detail::header_bytes + std::min(answered.num_bytes, most) : 0))
        return false;
    detail::release(d_view.tx_flags[slot], 0);
    ++d_num_sent[place.source];
    return place.is_sent = true;
}

bool relay::send_ready() {
    bool has_sent = false;
    for (detail::position at = d_sent; !has_sent && at.count != d_filled.count;
         at.advance(d_view.shape.num_slots))
        has_sent = try_send(at.slot);
    while (d_sent.count != d_filled.count && d_of_slot[d_sent.slot].is_sent)
        d_sent.advance(d_view.shape.num_slots);
    return has_sent;
}

bool relay::receive_next() {
    const uint32_t slot = d_filled.slot;
    if (d_filled.count - d_sent.count == d_view.shape.num_slots ||
        detail::acquire(d_view.rx_flags[slot]) != 0)
        return false;
    uint8_t* frame = d_view.rx_data + slot * d_view.rx_stride;
    const auto [length, source] = receive(slot, frame);
    if (length == detail::no_frame)
        return false;
    d_of_slot[slot] = {source, d_num_received[source]++, false};
    d_view.lengths[slot] = length;
    // So that a stand_in cannot take the last reply for this frame's.
    std::memset(d_view.tx_data + slot * d_view.tx_stride, 0, sizeof(detail::header::magic));
    // For a dispatcher that knows nothing of those lengths.
    const uint32_t slot_bytes = d_view.shape.slot_bytes;
    if (length > slot_bytes)
        std::memcpy(frame + offsetof(detail::header, num_bytes), &slot_bytes, sizeof(slot_bytes));
    else
        std::memset(frame + length, 0, slot_bytes - length);
    d_filled.advance(d_view.shape.num_slots);
    d_num_unanswered.store(d_filled.count - d_sent.count, std::memory_order_relaxed);
    detail::release(d_view.rx_flags[slot], reinterpret_cast<uint64_t>(frame));
    return true;
}

bool relay::turn() {
    const bool has_sent = send_ready();
    if (has_sent)
        d_num_unanswered.store(d_filled.count - d_sent.count, std::memory_order_relaxed);
    return receive_next() || has_sent;
}

void relay::doze(std::chrono::nanoseconds time) {
    if (d_sent.count == d_filled.count)
        await_frame(time);
    else
        std::this_thread::sleep_for(time);
}

void relay::launch(std::optional<unsigned> core) {
    d_thread = std::jthread([this, core](const std::stop_token& stop) {
        const util::core_claim claim(core);
        for (detail::backoff pace(core.has_value()); !stop.stop_requested();) {
            const bool has_moved = turn();
            if (!has_moved && claim.is_shared())
                std::this_thread::yield();
            pace.after_poll(has_moved, [this](auto time) { doze(time); });
        }
    });
    util::move_to(core, d_thread.native_handle());
}

bool relay::is_drained() const {
    const auto is_free = [](const uint64_t& flag) { return detail::load_relaxed(flag) == 0; };
    return d_num_unanswered == 0 &&
           std::all_of(d_view.rx_flags, d_view.rx_flags + d_view.shape.num_slots, is_free);
}

void relay::disconnect() { d_thread = {}; }

} // namespace gr::qec::ring
