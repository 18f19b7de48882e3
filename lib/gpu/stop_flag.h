#pragma once

#include "gpu/device.h"
#include "gpu/host_memory.h"
#include "util/portable.h"

#include <gnuradio/qec/gpu/stop_view.h>

namespace gr::qec::gpu {

/// Lets the host tell running and queued kernels to give up early.
class stop_flag {
public:
    explicit stop_flag(device& owner) : d_view(view_for(owner)) {}

    void raise() { set(true); }
    void set(bool is_raised) {
        __atomic_store_n(reinterpret_cast<uint32_t*>(d_word.host()), is_raised, __ATOMIC_RELAXED);
    }
    stop_view view() const { return d_view; }
    stop_view view_for(device& reader) {
        return {reinterpret_cast<const uint32_t*>(d_word.seen_by(reader))};
    }

private:
    shared_region d_word{sizeof(uint32_t)};
    stop_view d_view;
};

} // namespace gr::qec::gpu
