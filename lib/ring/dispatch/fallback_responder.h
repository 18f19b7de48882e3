#pragma once

#include <gnuradio/qec/ring/detail/loop.h>

#include <vector>

namespace gr::qec::ring {

/// Answers all calls with `internal_error`, in place of dispatchers that have failed. Their cursors
/// are lost, so it looks at every slot.
class fallback_responder {
public:
    /// `ring` has the channels or the slots, as the host sees them. Its dispatchers have stopped.
    explicit fallback_responder(const detail::loop_view& ring);

    /// Returns how many frames it answered.
    size_t sweep();

private:
    size_t sweep_channels();
    size_t sweep_slots();
    uint32_t write_failure(uint32_t length);

    const detail::channels_view d_channels;
    const detail::slots_view d_slots;
    std::vector<uint8_t> d_frame;
    alignas(8) uint8_t d_reply[detail::header_bytes] = {};
    bool d_is_first_sweep = true;
};

} // namespace gr::qec::ring
