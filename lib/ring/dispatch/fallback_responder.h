// Keeps a ring answering after its dispatchers have failed, so that clients get an error instead of
// waiting for a timeout.

#pragma once

#include <gnuradio/qec/ring/detail/loop.h>

#include <vector>

namespace gr::qec::ring {

/// Answers every call with `internal_error`, on the host. The cursors of the failed dispatchers are
/// lost, so it scans all slots for requests that have no reply.
class fallback_responder {
public:
    /// `ring` has the channels or the slots, at their host addresses. The ring's dispatchers must
    /// have stopped.
    explicit fallback_responder(const detail::loop_view& ring);

    /// Scans the ring once, and returns how many frames it answered.
    size_t sweep();

private:
    /// These two do the work of sweep(), on a ring of channels and on a ring of slots.
    size_t sweep_channels();
    size_t sweep_slots();
    /// Writes to `d_reply` the error reply to the request in `d_frame`, whose size was `length`.
    /// Returns the reply's length, which is 0 for a frame that gets none.
    uint32_t write_failure(uint32_t length);

    const detail::channels_view d_channels;
    const detail::slots_view d_slots;
    std::vector<uint8_t> d_frame;
    alignas(8) uint8_t d_reply[detail::header_bytes] = {};
    /// Only the first sweep can meet requests that a dispatcher answered but did not free.
    bool d_is_first_sweep = true;
};

} // namespace gr::qec::ring
