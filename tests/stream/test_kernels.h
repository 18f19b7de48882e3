#pragma once

#include "gpu/device.h"
#include "gpu/stop_flag.h"

namespace gr::qec::test {

/// out = first + second, byte by byte. `second` may be null.
struct byte_sum {
    const uint8_t* first;
    const uint8_t* second;
    uint8_t* out;
    size_t count;

    QEC_HOST_DEVICE void operator()(size_t at) const {
        out[at] = first[at] + (second != nullptr ? second[at] : 0);
    }
};

void launch_sum(gpu::queue& queue, const byte_sum& sum);
void launch_pause(gpu::queue& queue, std::chrono::microseconds length, gpu::stop_view stop);

void enqueue_sum(gpu::queue& queue, const byte_sum& sum);
/// Keeps the queue busy for that long, or until the flag is raised.
void enqueue_pause(gpu::queue& queue, std::chrono::microseconds length, gpu::stop_view stop);

} // namespace gr::qec::test
