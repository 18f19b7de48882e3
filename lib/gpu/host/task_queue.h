#pragma once

#include "gpu/device.h"

#include <cstring>

namespace gr::qec::gpu {

/// A queue of the host back end, on which copies and fills are tasks like any other.
class task_queue : public queue {
public:
    using queue::queue;

    void copy(void* to, const void* from, size_t bytes) final {
        if (bytes > 0)
            run([=] { std::memcpy(to, from, bytes); });
    }

    void fill(void* to, uint8_t value, size_t bytes) final {
        run([=] { std::memset(to, value, bytes); });
    }
};

} // namespace gr::qec::gpu
