// This file has the stream soak's CUDA code. It instantiates the kernels whose bodies are in
// soak_kernels.h, and defines a kernel that keeps a queue busy by spinning until a time has passed
// or a stop flag is raised.

#include "stress/soak/soak_kernels.h"

#include "gpu/cuda/launch.cuh"

#include <cuda/std/chrono>

namespace gr::qec {

template void gpu::for_each(gpu::queue&, size_t, const stress::two_tap_body&);
template void gpu::for_each(gpu::queue&, size_t, const stress::rate_jitter_body&);

void stress::launch_pause(gpu::queue& queue, std::chrono::microseconds length,
                          gpu::stop_view stop) {
    gpu::for_each(queue, 1, [count = length.count(), stop] __device__(size_t) {
        using clock = cuda::std::chrono::system_clock;
        const auto end = clock::now() + cuda::std::chrono::microseconds(count);
        while (clock::now() < end && !(stop.word != nullptr && stop.raised())) {
        }
    });
}

} // namespace gr::qec
