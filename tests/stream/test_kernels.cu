#include "stream/test_kernels.h"

#include "gpu/launch.cuh"

#include <cuda/std/chrono>

namespace gr::qec::test {

void launch_sum(gpu::queue& queue, const byte_sum& sum) { gpu::for_each(queue, sum.count, sum); }

void launch_pause(gpu::queue& queue, std::chrono::microseconds length, gpu::stop_view stop) {
    gpu::for_each(queue, 1, [count = length.count(), stop] __device__(size_t) {
        using clock = cuda::std::chrono::system_clock;
        const auto end = clock::now() + cuda::std::chrono::microseconds(count);
        while (clock::now() < end && !stop.raised()) {
        }
    });
}

} // namespace gr::qec::test
