#pragma once

#include <gnuradio/qec/ring/detail/stamped.h>

namespace gr::qec::ring::detail {

/// A warp polls this many with one trip over the bus.
constexpr uint32_t max_channels = 16;

/// A pair of stamped rings for each client, so that no client waits for another. Reply n is in the
/// slot of request n, and a client sends request n only once it has read the last reply there.
struct channels_view {
    geometry shape;
    uint64_t* words;
    /// One more than the highest channel that a client has taken.
    const uint32_t* num_used;

    QEC_HOST_DEVICE uint64_t* request(uint32_t channel, uint32_t slot) const {
        return words + size_t{2 * channel * shape.num_slots + slot} *
                           stamped::words_per_slot(shape.slot_bytes);
    }
    QEC_HOST_DEVICE uint64_t* reply(uint32_t channel, uint32_t slot) const {
        return request(channel, shape.num_slots + slot);
    }
};

/// A GPU's poll takes over a microsecond. One that passes host memory just before a client has
/// reacted to its reply costs that client a whole second poll, so the first after a frame is held
/// back. The pause grows while the second finds the frames, and shrinks slowly while the first
/// does.
struct poll_timing {
    uint32_t pause_cycles;
    uint32_t num_missed;

    QEC_HOST_DEVICE void wait() const {
#ifdef __CUDA_ARCH__
        if (num_missed == 0)
            for (const long long end = clock64() + pause_cycles; clock64() < end;) {
            }
#endif
    }

    /// For the warp's leader.
    QEC_HOST_DEVICE void update(bool has_found) {
        // Their ratio is about the share of calls that miss. A longer pause would gain nothing.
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

struct channel_state {
    position cursors[max_channels];
    poll_timing timing;
    uint32_t num_used;
    uint32_t last_served;

    void begin(const geometry& shape) {
        for (position& cursor : cursors)
            cursor = shape.first();
    }
};

/// The serving end of the channels, which has one owner.
struct channel_port {
    static constexpr bool can_be_shared = false;

    const channels_view& ring;
    channel_state& state;

    /// Channels take turns, even if a frame is left where it is.
    QEC_HOST_DEVICE poll_result poll(uint8_t* frame, bool looks_for_clients) const {
        if (looks_for_clients)
            warp::once(
                [&] { state.num_used = min_of(load_relaxed(*ring.num_used), max_channels); });
        const uint32_t num_used = state.num_used;
        const uint32_t next = state.last_served + 1;
        state.timing.wait();
        uint64_t polled_words[max_channels];
        QEC_UNROLL
        for (uint32_t channel = 0; channel < max_channels; ++channel) {
            if (channel == num_used)
                break;
            polled_words[channel] = stamped::poll_word(head_of(channel));
        }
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
            warp::once([&] { state.timing.update(min_distance != max_channels); });
        if (min_distance == max_channels)
            return {};
        const uint32_t channel = (next + min_distance) % max_channels;
        if (num_used > 1)
            warp::once([&] { state.last_served = channel; });
        return {stamped::read(head_of(channel), nearest_word, ring.shape.slot_bytes, frame),
                channel};
    }

    QEC_HOST_DEVICE position& cursor(uint32_t channel) const { return state.cursors[channel]; }

    /// An empty reply only frees the slot.
    QEC_HOST_DEVICE void answer(uint32_t channel, const position& at, const uint8_t* reply,
                                uint32_t length) const {
        stamped::write(ring.reply(channel, at.slot), at.lap, ring.shape.slot_bytes, reply, length);
    }

    QEC_HOST_DEVICE const uint64_t* head_of(uint32_t channel) const {
        return ring.request(channel, state.cursors[channel].slot);
    }
};

} // namespace gr::qec::ring::detail
