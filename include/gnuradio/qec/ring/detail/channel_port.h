// The dispatcher's end of a ring that is laid out as channels. A channel is one client's private
// pair of circular buffers, one for requests and one for replies, whose slots are stamped as
// stamped.h describes. The dispatcher loop in loop.h reads either this layout or that of
// slot_port.h.

#pragma once

#include <gnuradio/qec/ring/detail/stamped.h>

namespace gr::qec::ring::detail {

/// The number of channels of a ring. A warp polls this many with one round trip over the bus.
constexpr uint32_t max_channels = 16;

/// Points to the channels of all clients. Each has its own, so that no client waits for another.
/// Reply n goes to the same slot index as request n, and a client sends request n only once it has
/// read the previous reply in that slot.
struct channels_view {
    /// The number and size of the slots in each direction of one channel.
    geometry shape;
    /// The slots of all channels. Each channel has its request slots, then its reply slots.
    uint64_t* words;
    /// Points to one more than the highest channel that a client has claimed.
    const uint32_t* num_used;

    QEC_HOST_DEVICE uint64_t* request(uint32_t channel, uint32_t slot) const {
        return words + size_t{2 * channel * shape.num_slots + slot} *
                           stamped::words_per_slot(shape.slot_bytes);
    }
    QEC_HOST_DEVICE uint64_t* reply(uint32_t channel, uint32_t slot) const {
        return request(channel, shape.num_slots + slot);
    }
};

/// Learns how long a GPU should pause before its first poll after a frame.
///
/// A GPU's poll takes over a microsecond. One that reads host memory just before a client has
/// reacted to its reply makes that client wait for another whole poll. The pause grows while the
/// second poll finds the frames, and shrinks slowly while the first does.
struct poll_timing {
    /// The pause, in GPU clock cycles.
    uint32_t pause_cycles;
    /// The number of empty polls since the last frame. The count stops at 2.
    uint32_t num_missed;

    /// Spins for the pause if the last poll found a frame. On the host it does nothing.
    QEC_HOST_DEVICE void wait() const {
#ifdef __CUDA_ARCH__
        if (num_missed == 0)
            for (const long long end = clock64() + pause_cycles; clock64() < end;) {
            }
#endif
    }

    /// Adjusts the pause to the outcome of a poll. Only the warp's leader calls this.
    QEC_HOST_DEVICE void update(bool has_found) {
        // A miss adds `growth` cycles and a hit takes off one, so about one call in `growth`
        // misses. A pause beyond the maximum would gain nothing.
        constexpr uint32_t growth = 256;
        constexpr uint32_t max_pause_cycles = 2048;
        if (has_found && num_missed == 0)
            pause_cycles -= pause_cycles > 0 ? 1 : 0;
        else if (has_found)
            pause_cycles =
                num_missed == 1 && pause_cycles < max_pause_cycles ? pause_cycles + growth : 0;
        num_missed = has_found ? 0 : min_of(num_missed + 1, 2U);
    }
};

/// What the reader of the channels remembers between polls.
struct channel_state {
    /// The next request to read on each channel.
    position cursors[max_channels];
    poll_timing timing;
    /// A copy of `channels_view::num_used`, which is refreshed only now and then.
    uint32_t num_used;
    /// The channel of the last frame found. The round robin starts after it.
    uint32_t last_served;

    /// Puts every cursor at the ring's first frame.
    void begin(const geometry& shape) {
        for (position& cursor : cursors)
            cursor = shape.first();
    }
};

/// Reads requests from the channels, and writes replies to them. Only one dispatcher or forwarding
/// thread may do so. All threads of the warp call poll() and answer() together.
struct channel_port {
    static constexpr bool can_be_shared = false;

    const channels_view& ring;
    channel_state& state;

    /// Copies the next request of some channel to `frame`, without advancing its cursor. Channels
    /// take turns, even if the caller leaves a frame in its slot. With `looks_for_clients`, it
    /// first reads how many channels are in use, which costs a GPU a round trip over the bus.
    QEC_HOST_DEVICE poll_result poll(uint8_t* frame, bool looks_for_clients) const {
        if (looks_for_clients)
            warp::run_on_leader(
                [&] { state.num_used = min_of(load_relaxed(*ring.num_used), max_channels); });
        const uint32_t num_used = state.num_used;
        const uint32_t next = state.last_served + 1;
        state.timing.wait();
        // All loads are issued before any is used, so that they share one round trip.
        uint64_t polled_words[max_channels];
        QEC_UNROLL
        for (uint32_t channel = 0; channel < max_channels; ++channel) {
            if (channel == num_used)
                break;
            polled_words[channel] = stamped::poll_word(head_of(channel));
        }
        // Of the channels that have a request, pick the first one at or after `next`.
        uint32_t min_distance = max_channels;
        uint64_t nearest_word = 0;
        QEC_UNROLL
        for (uint32_t channel = 0; channel < max_channels; ++channel) {
            if (channel == num_used)
                break;
            const uint32_t distance = (channel - next) % max_channels;
            if (stamped::is_of_lap(polled_words[channel], state.cursors[channel].lap) &&
                distance < min_distance) {
                min_distance = distance;
                nearest_word = polled_words[channel];
            }
        }
        if constexpr (warp::size > 1)
            warp::run_on_leader([&] { state.timing.update(min_distance != max_channels); });
        if (min_distance == max_channels)
            return {};
        const uint32_t channel = (next + min_distance) % max_channels;
        if (num_used > 1)
            warp::run_on_leader([&] { state.last_served = channel; });
        return {stamped::read(head_of(channel), nearest_word, ring.shape.slot_bytes, frame),
                channel};
    }

    QEC_HOST_DEVICE position& cursor(uint32_t channel) const { return state.cursors[channel]; }

    /// Writes the reply to the request at position `at` of a channel. A reply of length 0 only
    /// frees the slot.
    QEC_HOST_DEVICE void answer(uint32_t channel, const position& at, const uint8_t* reply,
                                uint32_t length) const {
        stamped::write(ring.reply(channel, at.slot), at.lap, ring.shape.slot_bytes, reply, length);
    }

    /// Returns the slot in which the channel's next request will appear.
    QEC_HOST_DEVICE const uint64_t* head_of(uint32_t channel) const {
        return ring.request(channel, state.cursors[channel].slot);
    }
};

} // namespace gr::qec::ring::detail
