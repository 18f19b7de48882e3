// Implements the responder that answers every call with `internal_error` after a ring's dispatchers
// have failed. It has no cursor, so it tells from each slot alone whether the request there still
// needs a reply. No request may be answered twice.

#include "ring/dispatch/fallback_responder.h"

#include <utility>

namespace gr::qec::ring {

fallback_responder::fallback_responder(const detail::loop_view& ring)
    : d_channels(ring.channels), d_slots(ring.slots),
      d_frame(std::max(d_channels.shape.buffer_bytes(), d_slots.shape.buffer_bytes())) {}

/// Scans the ring once, and returns how many frames it answered.
size_t fallback_responder::sweep() {
    return d_channels.words != nullptr ? sweep_channels() : sweep_slots();
}

uint32_t fallback_responder::write_failure(uint32_t length) {
    return detail::write_error_reply(detail::header_of(d_frame.data()), length,
                                     status::internal_error, d_reply);
}

/// On a channel, each frame is stamped with its lap, which counts the passes through the ring's
/// slots. A request is unanswered if its lap differs from that of the reply in the same slot.
size_t fallback_responder::sweep_channels() {
    namespace stamped = detail::stamped;
    const detail::geometry& shape = d_channels.shape;
    const uint32_t num_used =
        std::min(detail::load_relaxed(*d_channels.num_used), detail::max_channels);
    size_t count = 0;
    for (uint32_t channel = 0; channel < num_used; ++channel) {
        for (uint32_t slot = 0; slot < shape.num_slots; ++slot) {
            const uint64_t* request = d_channels.request(channel, slot);
            uint64_t* reply = d_channels.reply(channel, slot);
            const uint64_t head = stamped::poll_word(request);
            const uint32_t mark = stamped::lap_mark_of(head);
            if (mark == stamped::lap_mark_of(detail::load_relaxed(*reply)))
                continue;
            const uint32_t length = stamped::read(request, head, shape.slot_bytes, d_frame.data());
            if (length != detail::no_frame) {
                stamped::write(reply, mark - 1, shape.slot_bytes, d_reply, write_failure(length));
                ++count;
            }
        }
    }
    return count;
}

/// On a ring of slots, a request is pending while its RX flag is set. It is answered once its TX
/// slot is empty, and then freed.
size_t fallback_responder::sweep_slots() {
    const bool may_be_answered = std::exchange(d_is_first_sweep, false);
    size_t count = 0;
    for (uint32_t slot = 0; slot < d_slots.shape.num_slots; ++slot) {
        if (detail::acquire(d_slots.rx_flags[slot]) == 0)
            continue;
        std::memcpy(d_frame.data(), d_slots.rx_data + slot * d_slots.rx_stride,
                    detail::header_bytes);
        uint8_t* reply = d_slots.tx_data + slot * d_slots.tx_stride;
        // A dispatcher frees a slot some time after it has replied, so it may have failed in
        // between. The TX slot then still holds a reply with this request's id.
        detail::header last{};
        if (may_be_answered)
            std::memcpy(&last, reply, sizeof(last));
        if (last.magic != detail::reply_magic ||
            last.request_id != detail::header_of(d_frame.data()).request_id) {
            if (detail::acquire(d_slots.tx_flags[slot]) != 0)
                continue;
            write_failure(d_slots.lengths != nullptr ? d_slots.lengths[slot]
                                                     : d_slots.shape.slot_bytes);
            std::memcpy(reply, d_reply, detail::header_bytes);
            detail::release(d_slots.tx_flags[slot], reinterpret_cast<uint64_t>(reply));
            ++count;
        }
        detail::release(d_slots.rx_flags[slot], 0);
    }
    return count;
}

} // namespace gr::qec::ring
