// Implements the progress loop that the udp, shm and local transports share. Each round sends at
// most one finished reply from the ring's TX slots, and moves at most one new request into its RX
// slots. Slots are filled in order. A reply may overtake those of other clients, but never an
// earlier one of its own client.

#include "ring/transport/forwarding_transport.h"

#include "util/cpu_cores.h"

#include <gnuradio/qec/gpu/detail/backoff.h>

namespace gr::qec::ring {

forwarding_transport::forwarding_transport(const provider_options& options)
    : d_ring(options.shape), d_view(d_ring.seen_by(gpu::host_device())), d_ignored(options.ignored),
      d_filled(options.shape.first()), d_sent(options.shape.first()),
      d_order_of_slot(options.shape.num_slots) {
    if (options.pinned_for)
        // Asking for the device's view pins the ring.
        d_ring.seen_by(gpu::open_device(*options.pinned_for));
}

bool forwarding_transport::try_send(uint32_t slot) {
    reply_order& order = d_order_of_slot[slot];
    if (order.is_sent || order.sequence != d_num_sent[order.source] ||
        detail::acquire(d_view.tx_flags[slot]) == 0)
        return false;
    uint8_t* reply = d_view.tx_data + slot * d_view.tx_stride;
    const detail::header reply_header = detail::header_of(reply);
    const uint32_t max_payload = d_view.shape.slot_bytes - detail::header_bytes;
    // For a request that it drops, a dispatcher writes a header of zeros.
    const bool is_reply = reply_header.magic == detail::reply_magic;
    if (!send(slot, reply,
              is_reply ? detail::header_bytes + std::min(reply_header.num_bytes, max_payload) : 0))
        return false;
    detail::release(d_view.tx_flags[slot], 0);
    ++d_num_sent[order.source];
    return order.is_sent = true;
}

/// Sends the oldest reply that can go, if there is one, and returns whether it did.
bool forwarding_transport::send_ready() {
    bool has_sent = false;
    for (detail::position at = d_sent; !has_sent && at.count != d_filled.count;
         at.advance(d_view.shape.num_slots))
        has_sent = try_send(at.slot);
    while (d_sent.count != d_filled.count && d_order_of_slot[d_sent.slot].is_sent)
        d_sent.advance(d_view.shape.num_slots);
    return has_sent;
}

bool forwarding_transport::receive_next() {
    const uint32_t slot = d_filled.slot;
    if (d_filled.count - d_sent.count == d_view.shape.num_slots ||
        detail::acquire(d_view.rx_flags[slot]) != 0)
        return false;
    uint8_t* frame = d_view.rx_data + slot * d_view.rx_stride;
    const auto [length, source] = receive(slot, frame);
    if (length == detail::no_frame)
        return false;
    d_order_of_slot[slot] = {source, d_num_received[source]++, false};
    d_view.lengths[slot] = length;
    // The old reply is erased, so that the fallback responder cannot take it for this request's.
    std::memset(d_view.tx_data + slot * d_view.tx_stride, 0, sizeof(detail::header::magic));
    // Another project's dispatcher knows nothing of `lengths`. For its sake, an oversize frame gets
    // a header that declares too much, and a short one is padded with zeros.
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

/// Runs one round of the loop, and returns whether it moved a request or a reply.
bool forwarding_transport::make_progress() {
    const bool has_sent = send_ready();
    if (has_sent)
        d_num_unanswered.store(d_filled.count - d_sent.count, std::memory_order_relaxed);
    return receive_next() || has_sent;
}

void forwarding_transport::wait_for_frame(std::chrono::nanoseconds time) {
    // While replies are outstanding, the transport's wait for a request is not used, since a reply
    // would not end it.
    if (d_sent.count == d_filled.count)
        await_request(time);
    else
        std::this_thread::sleep_for(time);
}

void forwarding_transport::await_request(std::chrono::nanoseconds time) {
    // Where the backoff levels off, the sleeps go on growing by an eighth. Nothing wakes the thread
    // for a stop, so the longest is well within the time for which a ring is drained.
    constexpr std::chrono::nanoseconds max_sleep = std::chrono::milliseconds(100);
    d_last_sleep = time < long_sleep ? time : std::clamp(d_last_sleep * 9 / 8, time, max_sleep);
    await_frame(d_last_sleep);
}

void forwarding_transport::launch(std::optional<unsigned> core) {
    d_thread = std::jthread([this, core](const std::stop_token& stop) {
        const util::spinning_thread_guard claim(core);
        for (detail::backoff poll_backoff(core.has_value()); !stop.stop_requested();) {
            const bool has_moved = make_progress();
            if (!has_moved && claim.is_core_shared())
                std::this_thread::yield();
            poll_backoff.after_poll(has_moved, [this](auto time) { wait_for_frame(time); });
        }
    });
    util::pin_thread(core, d_thread.native_handle());
}

/// Returns whether no request is waiting in a slot or for its reply.
bool forwarding_transport::is_drained() const {
    const auto is_free = [](const uint64_t& flag) { return detail::load_relaxed(flag) == 0; };
    return d_num_unanswered == 0 &&
           std::all_of(d_view.rx_flags, d_view.rx_flags + d_view.shape.num_slots, is_free);
}

void forwarding_transport::disconnect() { d_thread = {}; }

} // namespace gr::qec::ring
