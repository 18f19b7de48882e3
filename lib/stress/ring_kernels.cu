// This file has the CUDA code of the ring soak and the ring benchmarks. It defines the kernel of
// the shared-memory baseline, and instantiates the launches of the function objects in
// ring_kernels.h, so that .cc files can use them.

#include "gpu/cuda/launch.cuh"
#include "stress/ring_kernels.h"

#include <gnuradio/qec/ring/detail/device_loop.h>

namespace gr::qec {
namespace stress {
namespace {

/// Spins on the request flag in host memory, and copies each new value to the reply flag, until the
/// value is exit_flag. With HasSlot, one warp first copies the slot, a word for each thread.
template <bool HasSlot>
__global__ void baseline_kernel(volatile uint32_t* request, volatile uint32_t* reply) {
    for (uint32_t last = 0; last != baseline_pages::exit_flag;) {
        uint32_t flag;
        while ((flag = *request) == last) {
        }
        if constexpr (HasSlot) {
            __threadfence_system();
            reply[baseline_pages::slot_offset + threadIdx.x] =
                request[baseline_pages::slot_offset + threadIdx.x];
            __threadfence_system();
            __syncwarp();
        }
        if (threadIdx.x == 0)
            *reply = flag;
        last = flag;
    }
}

} // namespace

void enqueue_baseline_kernel(gpu::queue& queue, baseline_pages pages, bool has_slot) {
    if (has_slot)
        baseline_kernel<true>
            <<<1, baseline_pages::slot_words, 0, queue.stream()>>>(pages.request, pages.reply);
    else
        baseline_kernel<false><<<1, 1, 0, queue.stream()>>>(pages.request, pages.reply);
    gpu::check(cudaGetLastError(), "launching a kernel");
}

} // namespace stress

namespace gpu {

template void for_each(queue&, size_t, const stress::chained_node&);

namespace detail {

using ring::detail::device_loop;
using ring::detail::kernel_body;
using stress::chained_block;
using stress::chained_call;
template int
launch_persistent<device_loop<false, chained_call, chained_block>>(const launch_request&);
template int
launch_persistent<device_loop<true, chained_call, chained_block>>(const launch_request&);
template int launch_persistent<kernel_body<stress::chained_step>>(const launch_request&);
template int launch_persistent<kernel_body<stress::ping_pong_kernel>>(const launch_request&);

} // namespace detail
} // namespace gpu
} // namespace gr::qec
