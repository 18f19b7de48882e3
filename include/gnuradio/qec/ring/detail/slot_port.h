// A dispatcher's end of a ring in CUDA-Q's layout, which several dispatchers can share. The ring
// has RX slots for requests and TX slots for replies, each with a flag that is not 0 while the slot
// is full. A transport fills the RX slots in order, and empties the TX slots.
//
// Dispatchers follow these rules, of which tests/ring/shared_ring.pml is a model:
//
// - Every dispatcher reads every frame, in order, and skips those that a peer owns.
// - Each publishes how far it is `done`: it has read all earlier frames, and answered its own.
// - A call waits until the owner of the last earlier call with its key is done with that call.
// - Only the lead, which is dispatcher 0, frees RX slots: in order, once all are done with them.
// - A flag does not say which lap set it, so it is ignored until the slot's previous frame has been
//   freed.
// - A reply is written only to a TX slot that the transport has emptied.

#pragma once

#include <gnuradio/qec/ring/detail/position.h>

namespace gr::qec::ring::detail {

/// The most dispatchers that can share one ring.
constexpr uint32_t max_dispatchers = 8;
/// Routing keys are hashed into this many classes. Across dispatchers, keys of one class are
/// ordered as if they were one key.
constexpr uint32_t num_key_classes = 64;

/// Points to a ring in CUDA-Q's layout. The reply to the request in RX slot n goes to TX slot n.
struct slots_view {
    geometry shape;
    /// There is one flag for each slot. It is 0 while the slot is empty, and the slot's address
    /// while it is full.
    uint64_t* rx_flags;
    uint64_t* tx_flags;
    uint8_t* rx_data;
    uint8_t* tx_data;
    /// The bytes from the start of one slot to the next.
    size_t rx_stride;
    size_t tx_stride;
    /// The number of bytes that the client sent, for each RX slot. It is null if the transport does
    /// not report lengths.
    uint32_t* lengths;
};

/// The memory through which the dispatchers of one ring tell each other how far they are.
struct shared_progress {
    /// A frame number on a cache line of its own.
    struct alignas(128) padded_count {
        uint64_t count;
    };
    /// For each dispatcher, the number of the first frame that it is not done with.
    padded_count done[max_dispatchers];
    /// The number of the first frame whose RX slot the lead has not freed.
    padded_count freed;
};

/// Says which of a ring's dispatchers this one is, and where they all publish their progress.
struct peer_view {
    uint32_t index;
    uint32_t num_dispatchers;
    shared_progress* progress;
};

/// What one dispatcher remembers about the ring between polls.
struct slot_state {
    /// The next frame to read.
    position cursor;
    /// The first frame whose RX slot has not been freed. The lead keeps the whole position. The
    /// others keep only the count, as they last saw it.
    position freed;
    /// How far each dispatcher is done. The entries for peers are the values last seen.
    uint64_t done[max_dispatchers];
    /// For each class of keys, `after` is one more than the number of the last call that was
    /// skipped, and `owner` is the peer that serves that call.
    uint64_t after[num_key_classes];
    uint8_t owner[num_key_classes];
    /// Whether the TX slot of the frame that was read last was empty.
    bool can_answer;

    /// Puts the cursors at the ring's first frame.
    void begin(const geometry& shape) { cursor = freed = shape.first(); }
};

/// Reads requests from a ring of slots, and writes replies to it, for one dispatcher.
struct slot_port {
    static constexpr bool can_be_shared = true;

    const slots_view& ring;
    const peer_view& peers;
    slot_state& state;

    /// Copies the request at the cursor to `frame`, if it has arrived, without advancing the
    /// cursor. The lead also frees the slots that all dispatchers are done with.
    QEC_HOST_DEVICE poll_result poll(uint8_t* frame, bool /*looks_for_clients*/) const {
        const poll_result found = has_frame() ? fetch(frame) : poll_result{};
        // Slots are freed after the poll, so that on a GPU the last reply's flag has had a round
        // trip over the bus to land first.
        if (peers.index == 0 && state.freed.count < state.done[0])
            warp::run_on_leader([&] { free_slots(); });
        return found;
    }

    QEC_HOST_DEVICE position& cursor(uint32_t /*source*/) const { return state.cursor; }

    /// Writes a reply to the TX slot at `at`, and sets its flag. For a dropped frame, `length` is 0
    /// and `reply` is a header of zeros. That is written too, since a gap would stall a transport
    /// that sends in order.
    QEC_HOST_DEVICE void answer(uint32_t /*source*/, const position& at, const uint8_t* reply,
                                uint32_t length) const {
        uint8_t* slot = ring.tx_data + at.slot * ring.tx_stride;
        warp::copy(slot, reply, length == 0 ? header_bytes : length);
        warp::run_on_leader([&] {
            release(ring.tx_flags[at.slot], reinterpret_cast<uint64_t>(slot));
            if (peers.num_dispatchers > 1)
                fence();
        });
    }

    // Only the warp's leader calls the functions from here to free_slots().

    /// Records that the frame at the cursor is a call with this key, which the peer `owner` serves.
    QEC_HOST_DEVICE void skip(uint64_t key, uint32_t owner) const {
        state.after[class_of(key)] = state.cursor.count + 1;
        state.owner[class_of(key)] = static_cast<uint8_t>(owner);
    }

    /// Returns whether the peers have finished all earlier calls with this key's class.
    QEC_HOST_DEVICE bool is_turn_of(uint64_t key) const {
        return peers.num_dispatchers == 1 ||
               has_reached(state.owner[class_of(key)], state.after[class_of(key)]);
    }

    /// Tells the peers that this dispatcher is done with all frames before number `count`.
    QEC_HOST_DEVICE void publish_done(uint64_t count) const {
        state.done[peers.index] = count;
        if (peers.num_dispatchers > 1)
            store_relaxed(peers.progress->done[peers.index].count, count);
    }

    /// Hashes a key to its class. Keys below `num_key_classes` get a class each.
    QEC_HOST_DEVICE static uint32_t class_of(uint64_t key) {
        const uint64_t high_bits = key / num_key_classes * 0x9E3779B97F4A7C15;
        return (key + (high_bits >> 58)) % num_key_classes;
    }

    /// Returns whether a peer is done with all frames before number `count`. It reads the shared
    /// memory only if the value last seen is too low.
    QEC_HOST_DEVICE bool has_reached(uint32_t peer, uint64_t count) const {
        if (state.done[peer] < count)
            state.done[peer] = acquire(peers.progress->done[peer].count);
        return state.done[peer] >= count;
    }

    /// Clears the RX flags of the frames that every dispatcher is done with. Only the lead does
    /// this.
    QEC_HOST_DEVICE void free_slots() const {
        const uint64_t before = state.freed.count;
        for (; state.freed.count < state.done[0]; state.freed.advance(ring.shape.num_slots)) {
            bool is_needed = false;
            for (uint32_t peer = 1; peer < peers.num_dispatchers; ++peer)
                is_needed = is_needed || !has_reached(peer, state.freed.count + 1);
            if (is_needed)
                break;
            store_relaxed(ring.rx_flags[state.freed.slot], 0);
        }
        if (peers.num_dispatchers > 1 && state.freed.count != before)
            release(peers.progress->freed.count, state.freed.count);
    }

    /// Returns whether the frame at the cursor has arrived, and not merely an older one in its
    /// slot. All threads of the warp call this together, as they do fetch().
    QEC_HOST_DEVICE bool has_frame() const {
        const auto is_a_lap_ahead = [&] {
            return state.cursor.count >= state.freed.count + ring.shape.num_slots;
        };
        if (is_a_lap_ahead() && warp::run_on_leader([&] {
                if (peers.index == 0)
                    fence();
                else
                    state.freed.count = acquire(peers.progress->freed.count);
                return is_a_lap_ahead();
            }))
            return false;
        return warp::all(acquire(ring.rx_flags[state.cursor.slot]) != 0);
    }

    /// Copies the frame at the cursor to `frame`, and notes whether its TX slot is empty.
    QEC_HOST_DEVICE poll_result fetch(uint8_t* frame) const {
        constexpr uint32_t first_bytes = 128;
        const uint32_t slot = state.cursor.slot;
        const uint32_t slot_bytes = ring.shape.slot_bytes;
        const uint8_t* from = ring.rx_data + slot * ring.rx_stride;
        // On a GPU, the flag, the length and the first bytes share one round trip over the bus.
        const uint64_t tx_flag = load_relaxed(ring.tx_flags[slot]);
        const uint32_t length =
            ring.lengths != nullptr ? load_relaxed(ring.lengths[slot]) : slot_bytes;
        warp::fetch(frame, from, min_of(slot_bytes, first_bytes));
        const uint32_t needed =
            header_bytes + min_of(header_of(frame).num_bytes, slot_bytes - header_bytes);
        if (needed > first_bytes)
            warp::fetch(frame + first_bytes, from + first_bytes, needed - first_bytes);
        if (warp::rank() == 0)
            state.can_answer = tx_flag == 0;
        return {warp::from_leader(length), 0};
    }
};

} // namespace gr::qec::ring::detail
