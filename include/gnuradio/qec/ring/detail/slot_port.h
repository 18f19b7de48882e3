#pragma once

#include <gnuradio/qec/ring/detail/position.h>

// A ring in CUDA-Q's layout, which several dispatchers can share. tests/ring/shared_ring.pml is a
// model of these rules:
//
// - Every dispatcher reads every frame, in order, and skips those that a peer owns.
// - Each shows how far it is `done`: it has read all earlier frames, and answered its own.
// - A call waits until the owner of the last earlier call with its key is done with that one.
// - Only the lead, which is dispatcher 0, frees slots: in order, once all are done with them.
// - A flag does not say which lap it is of, so none is believed until its last frame was freed.
// - A reply is written only to a slot that the transport has emptied.

namespace gr::qec::ring::detail {

constexpr uint32_t max_dispatchers = 8;
/// Keys that fall into one class are ordered as if they were one key.
constexpr uint32_t num_key_classes = 64;

struct slots_view {
    geometry shape;
    uint64_t* rx_flags;
    uint64_t* tx_flags;
    uint8_t* rx_data;
    uint8_t* tx_data;
    size_t rx_stride;
    size_t tx_stride;
    /// What the sender of each slot sent. Null if the transport does not say.
    uint32_t* lengths;
};

struct shared_progress {
    struct alignas(128) padded_count {
        uint64_t count;
    };
    padded_count done[max_dispatchers];
    padded_count freed;
};

struct peer_view {
    uint32_t index;
    uint32_t num_dispatchers;
    shared_progress* progress;
};

struct slot_state {
    position cursor;
    /// The lead's. The others have only the count, as last seen.
    position freed;
    /// This dispatcher's own, and its peers' as last seen.
    uint64_t done[max_dispatchers];
    /// For each class of keys: one more than the number of the last call skipped, and its owner.
    uint64_t after[num_key_classes];
    uint8_t owner[num_key_classes];
    bool can_answer;

    void begin(const geometry& shape) { cursor = freed = shape.first(); }
};

struct slot_port {
    static constexpr bool can_be_shared = true;

    const slots_view& ring;
    const peer_view& peers;
    slot_state& state;

    QEC_HOST_DEVICE poll_result poll(uint8_t* frame, bool /*looks_for_clients*/) const {
        const poll_result found = has_frame() ? fetch(frame) : poll_result{};
        // Only now, so that on a GPU the last reply's flag has had a round trip to land first.
        if (peers.index == 0 && state.freed.count < state.done[0])
            warp::once([&] { free_slots(); });
        return found;
    }

    QEC_HOST_DEVICE position& cursor(uint32_t /*source*/) const { return state.cursor; }

    /// A dropped frame gets a header of zeros, since a hole would stall a transport that sends in
    /// order.
    QEC_HOST_DEVICE void answer(uint32_t /*source*/, const position& at, const uint8_t* reply,
                                uint32_t length) const {
        uint8_t* slot = ring.tx_data + at.slot * ring.tx_stride;
        warp::copy(slot, reply, length == 0 ? header_bytes : length);
        warp::once([&] {
            release(ring.tx_flags[at.slot], reinterpret_cast<uint64_t>(slot));
            if (peers.num_dispatchers > 1)
                fence();
        });
    }

    // The rest is for the leader of the warp.

    QEC_HOST_DEVICE void skip(uint64_t key, uint32_t owner) const {
        state.after[class_of(key)] = state.cursor.count + 1;
        state.owner[class_of(key)] = static_cast<uint8_t>(owner);
    }

    QEC_HOST_DEVICE bool is_turn_of(uint64_t key) const {
        return peers.num_dispatchers == 1 ||
               has_reached(state.owner[class_of(key)], state.after[class_of(key)]);
    }

    QEC_HOST_DEVICE void publish_done(uint64_t count) const {
        state.done[peers.index] = count;
        if (peers.num_dispatchers > 1)
            store_relaxed(peers.progress->done[peers.index].count, count);
    }

    QEC_HOST_DEVICE static uint32_t class_of(uint64_t key) {
        // Small keys get a class each.
        const uint64_t high_bits = key / num_key_classes * 0x9E3779B97F4A7C15;
        return (key + (high_bits >> 58)) % num_key_classes;
    }

    QEC_HOST_DEVICE bool has_reached(uint32_t peer, uint64_t count) const {
        if (state.done[peer] < count)
            state.done[peer] = acquire(peers.progress->done[peer].count);
        return state.done[peer] >= count;
    }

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

    QEC_HOST_DEVICE bool has_frame() const {
        const auto is_a_lap_ahead = [&] {
            return state.cursor.count >= state.freed.count + ring.shape.num_slots;
        };
        if (is_a_lap_ahead() && warp::once([&] {
                if (peers.index == 0)
                    fence();
                else
                    state.freed.count = acquire(peers.progress->freed.count);
                return is_a_lap_ahead();
            }))
            return false;
        return warp::all(acquire(ring.rx_flags[state.cursor.slot]) != 0);
    }

    QEC_HOST_DEVICE poll_result fetch(uint8_t* frame) const {
        constexpr uint32_t first_bytes = 128;
        const uint32_t slot = state.cursor.slot;
        const uint32_t slot_bytes = ring.shape.slot_bytes;
        const uint8_t* from = ring.rx_data + slot * ring.rx_stride;
        // On a GPU, these three share a trip over the bus.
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
