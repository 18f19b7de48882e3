// The base class of the host back end's queues and graphs.

#pragma once

#include "gpu/device.h"

#include <cstring>

namespace gr::qec::gpu {

/// A queue that turns copies and fills into ordinary tasks, so that a derived class needs only
/// run() to support them.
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

/// Returns whether a queue of the host back end recorded the event.
bool is_host_event(const event& recorded);

} // namespace gr::qec::gpu
