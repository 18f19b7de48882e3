// The batch kernel of the half2 implementation of Relay-BP. Each thread block takes shots from the
// batch's work counter, and decodes two at a time in half precision.

#include "decode/bp/half2/decoder.cuh"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::bp {
namespace {

/// Decodes a batch with Relay-BP in half precision. Each thread block takes shots from the grid's
/// work counter until none is left.
template <bool InSharedMemory>
__global__ __launch_bounds__(max_half2_warps* warp_lanes,
                             1) void half2_kernel(const __grid_constant__ half2_view graph,
                                                  const __grid_constant__ grid shape,
                                                  const __grid_constant__ batch shots) {
    extern __shared__ __align__(16) word shared_memory[];
    __shared__ block_variables shared;
    __shared__ uint64_t start_time;
    if (threadIdx.x == 0)
        start_time = gpu::detail::nanoseconds();
    word* scratch = shape.scratch + blockIdx.x * shape.scratch_words;
    half2_decoder<InSharedMemory>(graph, shots, shape.counter->next_shot, scratch, shared_memory,
                                  shared)
        .run();
    if (threadIdx.x == 0)
        finish_block(shape, shots, start_time);
}

/// The version of the kernel for state in shared memory or in global memory.
auto* kernel_for(const half2_view& graph) {
    return graph.is_in_shared_memory ? half2_kernel<true> : half2_kernel<false>;
}

} // namespace

void launch_half2(gpu::queue& queue, const half2_view& graph, const grid& shape,
                  const batch& shots) {
    kernel_for(graph)<<<shape.num_blocks, shape.num_threads, shape.shared_bytes, queue.stream()>>>(
        graph, shape, shots);
    gpu::check(cudaGetLastError(), "launching Relay-BP");
}

size_t load_half2(gpu::device& device, const half2_view& graph, const grid& shape) {
    return gpu::load_kernel(device, kernel_for(graph), shape.num_threads, shape.shared_bytes);
}

} // namespace gr::qec::decode::bp
