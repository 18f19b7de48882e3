// The GPU kernel of the reference implementation of Relay-BP. Each thread block takes shots from
// the batch's work counter, and decodes them one at a time.

#include "decode/bp/reference/kernel.h"

#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::bp {
namespace {

/// Decodes a batch with the reference implementation. Each thread block takes one shot at a time.
/// `MayVary` says whether shots may bring their own priors.
template <bool MayVary>
__global__ __launch_bounds__(max_reference_threads) void reference_kernel(
    const __grid_constant__ reference_view graph, const __grid_constant__ grid shape,
    const __grid_constant__ batch shots) {
    extern __shared__ __align__(16) uint32_t shared_memory[];
    __shared__ unsigned long long total;
    const thread_block team{&total};
    uint32_t* scratch =
        shape.shared_bytes > 0 ? shared_memory : shape.scratch + blockIdx.x * shape.scratch_words;
    claim_and_decode_shots(team, shape, shots, [&](uint32_t shot) {
        return decode_reference<MayVary>(team, graph, scratch, shots, shot);
    });
}

auto* kernel_for(const reference_view& graph) {
    return graph.has_varying_priors ? reference_kernel<true> : reference_kernel<false>;
}

} // namespace

void launch_reference(gpu::queue& queue, const reference_view& graph, const grid& shape,
                      const batch& shots) {
    kernel_for(graph)<<<shape.num_blocks, shape.num_threads, shape.shared_bytes, queue.stream()>>>(
        graph, shape, shots);
    gpu::check(cudaGetLastError(), "launching Relay-BP");
}

size_t load_reference(gpu::device& device, const reference_view& graph, const grid& shape) {
    return gpu::load_kernel(device, kernel_for(graph), shape.num_threads, shape.shared_bytes);
}

} // namespace gr::qec::decode::bp
