// The basic terms of every ring: its size, a frame's position in it, and the result of a poll. A
// ring is a circular buffer of slots that hold one frame each, and a lap is one pass through all of
// its slots.

#pragma once

#include <gnuradio/qec/gpu/detail/warp.h>
#include <gnuradio/qec/ring/detail/frame.h>

namespace gr::qec::ring::detail {

using namespace gpu::detail;

/// Laps are counted modulo this, so that a lap's number plus one fits in 12 bits.
constexpr uint32_t num_laps = 63 * 64;

/// A cursor into a ring. It keeps the slot and the lap, so that advancing needs no division.
struct position {
    /// The frame's sequence number, which grows by one with each frame.
    uint64_t count;
    /// The index of the slot that holds the frame.
    uint32_t slot;
    /// The lap to which the frame belongs, modulo `num_laps`.
    uint32_t lap;

    /// Returns the position of frame number `count` in a ring of `num_slots` slots.
    QEC_HOST_DEVICE static position of(uint64_t count, uint32_t num_slots) {
        return {count, static_cast<uint32_t>(count % num_slots),
                static_cast<uint32_t>(count / num_slots % num_laps)};
    }

    /// Moves to the next frame.
    QEC_HOST_DEVICE void advance(uint32_t num_slots) {
        ++count;
        if (++slot == num_slots) {
            slot = 0;
            lap = lap + 1 == num_laps ? 0 : lap + 1;
        }
    }
};

/// The size of a ring, on which its clients and its dispatchers must agree.
struct geometry {
    uint32_t num_slots;
    /// The size of the longest frame, with its header.
    uint32_t slot_bytes;
    /// The number of the first frame, which is a multiple of `num_slots`. Counters also start
    /// there, so that tests can make them wrap round.
    uint64_t first_count;

    QEC_HOST_DEVICE position first() const { return position::of(first_count, num_slots); }
    /// Returns the size of a buffer for one frame, which is padded to a multiple of 64 bytes.
    QEC_HOST_DEVICE uint32_t buffer_bytes() const { return (slot_bytes + 63) / 64 * 64; }
};

/// The length that a poll reports when no frame has arrived.
constexpr uint32_t no_frame = ~0U;

/// What a poll of a ring or a socket found.
struct poll_result {
    /// The number of bytes that the client sent, or `no_frame`. It may exceed a slot, in which case
    /// only the first `slot_bytes` were kept.
    uint32_t length = no_frame;
    /// Identifies the sender. On channels, it is the index of the channel.
    uint32_t source = 0;
};

} // namespace gr::qec::ring::detail
