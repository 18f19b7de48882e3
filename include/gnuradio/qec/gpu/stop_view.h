// The flag by which running work learns that it should give up.

#pragma once

#include <gnuradio/qec/gpu/team.h>

#include <cstdint>

namespace gr::qec::gpu {

//! \brief A read-only view of a flag that the host raises to tell work to give up early.
struct stop_view {
    /// The flag, which is nonzero when raised. It lies in host memory that the device can read.
    const uint32_t* word;

    /*!
     * \brief Returns whether the flag is raised. On a GPU this reads over the bus, so call it
     * seldom.
     */
    QEC_HOST_DEVICE bool raised() const {
#ifdef __CUDA_ARCH__
        return *static_cast<const volatile uint32_t*>(word) != 0;
#else
        return __atomic_load_n(word, __ATOMIC_RELAXED) != 0;
#endif
    }
};

} // namespace gr::qec::gpu
