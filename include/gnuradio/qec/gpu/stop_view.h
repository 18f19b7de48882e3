#pragma once

#include <gnuradio/qec/gpu/team.h>

#include <cstdint>

namespace gr::qec::gpu {

/// A flag by which the host tells work to give up. On a GPU a look crosses the bus, so look seldom.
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

} // namespace gr::qec::gpu
