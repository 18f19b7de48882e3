#include "decode/relay_bp/plain_kernel.h"

#include "gpu/launch.cuh"

namespace gr::qec::decode::relay {
namespace {

__global__
__launch_bounds__(most_plain_threads) void plain_kernel(const __grid_constant__ plain_view graph,
                                                        const __grid_constant__ grid shape,
                                                        const __grid_constant__ batch shots) {
    constexpr uint32_t shots_per_stop_check = 16;
    extern __shared__ __align__(16) uint32_t on_chip[];
    __shared__ unsigned long long total;
    __shared__ uint32_t ticket;
    const thread_block team{&total};
    const uint64_t began = gpu::detail::nanoseconds();
    uint32_t* scratch =
        shape.shared_bytes > 0 ? on_chip : shape.scratch + blockIdx.x * shape.scratch_words;
    for (uint32_t count = 1; !team.should_stop(shots.stop, count, shots_per_stop_check); ++count) {
        if (team.rank() == 0)
            ticket = atomicAdd(&shape.tickets->next_shot, 1);
        team.sync();
        const uint32_t shot = ticket;
        if (shot >= shots.num_shots || !decode_plain(team, graph, scratch, shots, shot))
            break;
    }
    if (team.rank() == 0)
        leave(shape, shots, began);
}

} // namespace

void launch_plain(gpu::queue& queue, const plain_view& graph, const grid& shape,
                  const batch& shots) {
    plain_kernel<<<shape.num_blocks, shape.num_threads, shape.shared_bytes, queue.stream()>>>(
        graph, shape, shots);
    gpu::check(cudaGetLastError(), "launching Relay-BP");
}

size_t load_plain(gpu::device& device, const grid& shape) {
    return gpu::load(device, plain_kernel, shape.num_threads, shape.shared_bytes);
}

} // namespace gr::qec::decode::relay
