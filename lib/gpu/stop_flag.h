#pragma once

#include "gpu/device.h"
#include "gpu/host_memory.h"
#include "gpu/portable.h"

namespace gr::qec::gpu {

/// What a kernel sees of a stop_flag. On a GPU a look crosses the bus, so look seldom.
struct stop_view {
    const uint32_t* word;

    QEC_HOST_DEVICE bool raised() const {
#ifdef __CUDA_ARCH__
        return *static_cast<const volatile uint32_t*>(word) != 0;
#else
        return __atomic_load_n(word, __ATOMIC_RELAXED) != 0;
#endif
    }
};

/// Lets the host tell running and queued kernels to give up early.
class stop_flag {
public:
    explicit stop_flag(device& owner)
        : d_view{reinterpret_cast<const uint32_t*>(d_word.seen_by(owner))} {}

    void raise() { set(true); }
    void set(bool is_raised) {
        __atomic_store_n(reinterpret_cast<uint32_t*>(d_word.host()), is_raised, __ATOMIC_RELAXED);
    }
    stop_view view() const { return d_view; }

private:
    shared_region d_word{sizeof(uint32_t)};
    stop_view d_view;
};

} // namespace gr::qec::gpu
