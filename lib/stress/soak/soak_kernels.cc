// This file implements enqueue_pause(), with which tests keep a queue busy in order to widen races.
// On CUDA it launches a spinning kernel, and on the host back end the queue's thread sleeps.

#include "stress/soak/soak_kernels.h"

#include <thread>

namespace gr::qec::stress {

void enqueue_pause(gpu::queue& queue, std::chrono::microseconds length, gpu::stop_view stop) {
    if (length.count() == 0)
        return;
    if constexpr (util::with_cuda)
        if (queue.owner().is_cuda())
            return launch_pause(queue, length, stop);
    queue.run([=] {
        const auto end = std::chrono::steady_clock::now() + length;
        while (std::chrono::steady_clock::now() < end && !(stop.word != nullptr && stop.raised()))
            std::this_thread::sleep_for(std::min(length, std::chrono::microseconds(500)));
    });
}

} // namespace gr::qec::stress
