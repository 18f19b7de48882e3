// The batch kernel of the half2 implementation of Relay-BP. Each thread block takes shots from the
// batch's work counter, and decodes two at a time in half precision.

#include "decode/bp/half2/decoder.cuh"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::bp {
namespace {

template <bool OnChip>
__global__ __launch_bounds__(most_packed_warps* warp_lanes,
                             1) void packed_kernel(const __grid_constant__ packed_view graph,
                                                   const __grid_constant__ grid shape,
                                                   const __grid_constant__ batch shots) {
    extern __shared__ __align__(16) word on_chip[];
    __shared__ block_variables shared;
    __shared__ uint64_t began;
    if (threadIdx.x == 0)
        began = gpu::detail::nanoseconds();
    word* scratch = shape.scratch + blockIdx.x * shape.scratch_words;
    packed_decoder<OnChip>(graph, shots, shape.tickets->next_shot, scratch, on_chip, shared).run();
    if (threadIdx.x == 0)
        leave(shape, shots, began);
}

/// The version of the kernel for state in shared memory or in global memory.
auto* kernel_for(const packed_view& graph) {
    return graph.is_on_chip ? packed_kernel<true> : packed_kernel<false>;
}

} // namespace

void launch_packed(gpu::queue& queue, const packed_view& graph, const grid& shape,
                   const batch& shots) {
    kernel_for(graph)<<<shape.num_blocks, shape.num_threads, shape.shared_bytes, queue.stream()>>>(
        graph, shape, shots);
    gpu::check(cudaGetLastError(), "launching Relay-BP");
}

size_t load_packed(gpu::device& device, const packed_view& graph, const grid& shape) {
    return gpu::load_kernel(device, kernel_for(graph), shape.num_threads, shape.shared_bytes);
}

} // namespace gr::qec::decode::bp
