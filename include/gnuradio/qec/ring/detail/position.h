#pragma once

#include <gnuradio/qec/gpu/detail/warp.h>
#include <gnuradio/qec/ring/detail/frame.h>

namespace gr::qec::ring::detail {

using namespace gpu::detail;

/// Laps are counted modulo this, so that one more than a lap fits 12 bits.
constexpr uint32_t num_laps = 63 * 64;

/// A frame's number, and where that puts it in a ring.
struct position {
    uint64_t count;
    uint32_t slot;
    uint32_t lap;

    QEC_HOST_DEVICE static position of(uint64_t count, uint32_t num_slots) {
        return {count, static_cast<uint32_t>(count % num_slots),
                static_cast<uint32_t>(count / num_slots % num_laps)};
    }

    QEC_HOST_DEVICE void advance(uint32_t num_slots) {
        ++count;
        if (++slot == num_slots) {
            slot = 0;
            lap = lap + 1 == num_laps ? 0 : lap + 1;
        }
    }
};

struct geometry {
    uint32_t num_slots;
    uint32_t slot_bytes;
    /// The number of the first frame, a multiple of `num_slots`. Counters start there too.
    uint64_t first_count;

    QEC_HOST_DEVICE position first() const { return position::of(first_count, num_slots); }
    /// For a private copy of a frame.
    QEC_HOST_DEVICE uint32_t buffer_bytes() const { return (slot_bytes + 63) / 64 * 64; }
};

constexpr uint32_t no_frame = ~0U;

/// What a poll found. The length may exceed a slot, in which case a slot of it was kept.
struct poll_result {
    uint32_t length = no_frame;
    uint32_t source = 0;
};

} // namespace gr::qec::ring::detail
