// The host's side of the flag that tells work to give up. Kernels read it through a stop_view.

#pragma once

#include "gpu/device.h"
#include "gpu/host_memory.h"
#include "util/portable.h"

#include <gnuradio/qec/gpu/stop_view.h>

namespace gr::qec::gpu {

/// Owns a word of host memory by which the host tells running and queued kernels to give up early.
/// It starts lowered.
class stop_flag {
public:
    explicit stop_flag(device& owner) : d_view(view_for(owner)) {}

    void raise() { set(true); }
    void set(bool is_raised) {
        __atomic_store_n(reinterpret_cast<uint32_t*>(d_word.host()), is_raised, __ATOMIC_RELAXED);
    }
    /// Returns the view for kernels on the device that the constructor was given.
    stop_view view() const { return d_view; }
    /// Returns the view for kernels on any device, and pins the word if that device needs it.
    stop_view view_for(device& reader) {
        return {reinterpret_cast<const uint32_t*>(d_word.seen_by(reader))};
    }

private:
    shared_region d_word{sizeof(uint32_t)};
    stop_view d_view;
};

} // namespace gr::qec::gpu
