#include "decode/relay_bp/plain_kernel.h"

#include "gpu/launch.cuh"

namespace gr::qec::decode::relay {
namespace {

struct thread_block {
    unsigned long long* total;

    __device__ uint32_t rank() const { return threadIdx.x; }
    __device__ uint32_t size() const { return blockDim.x; }
    __device__ void sync() const { __syncthreads(); }
    __device__ bool any(bool mine) const { return __syncthreads_or(mine) != 0; }

    __device__ int64_t sum(int64_t mine) const {
        if (rank() == 0)
            *total = 0;
        sync();
        if (mine != 0)
            atomicAdd(total, static_cast<unsigned long long>(mine));
        sync();
        return static_cast<int64_t>(*total);
    }

    __device__ bool should_stop(gpu::stop_view stop, uint32_t step, uint32_t interval) const {
        return step % interval == 0 && any(rank() == 0 && stop.raised());
    }
};

__global__
__launch_bounds__(most_plain_threads) void plain_kernel(const __grid_constant__ plain_view graph,
                                                        const __grid_constant__ grid shape,
                                                        const __grid_constant__ batch shots) {
    constexpr uint32_t shots_per_stop_check = 16;
    extern __shared__ float on_chip[];
    __shared__ unsigned long long total;
    __shared__ uint32_t ticket;
    const thread_block team{&total};
    float* scratch =
        shape.shared_bytes > 0
            ? on_chip
            : reinterpret_cast<float*>(shape.scratch + blockIdx.x * shape.scratch_words);
    for (uint32_t count = 1; !team.should_stop(shots.stop, count, shots_per_stop_check); ++count) {
        if (team.rank() == 0)
            ticket = atomicAdd(&shape.tickets->next_shot, 1);
        team.sync();
        const uint32_t shot = ticket;
        if (shot >= shots.num_shots || !plain_decoder(team, graph, scratch, shots, shot).decode())
            break;
    }
    if (team.rank() == 0)
        leave(*shape.tickets);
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
