#include "decode/osd/kernel.h"

#include "decode/common/teams.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::osd {
namespace {

/// Its size is a multiple of 32.
struct comparing_block : thread_block {
    uint64_t* of_warps;

    __device__ static uint64_t least_in_warp(uint64_t mine) {
        const uint32_t high = gpu::warp_lanes::reduce_min(mine >> 32);
        const uint32_t low = mine >> 32 == high ? static_cast<uint32_t>(mine) : UINT32_MAX;
        return uint64_t{high} << 32 | gpu::warp_lanes::reduce_min(low);
    }

    __device__ uint64_t reduce_min(uint64_t mine) const {
        mine = least_in_warp(mine);
        if (rank() % 32 == 0)
            of_warps[rank() / 32] = mine;
        sync();
        mine = rank() % 32 < size() / 32 ? of_warps[rank() % 32] : UINT64_MAX;
        sync();
        return least_in_warp(mine);
    }
};

__global__
__launch_bounds__(most_threads) void osd_kernel(const __grid_constant__ problem_view problem,
                                                const __grid_constant__ grid shape,
                                                const __grid_constant__ batch shots) {
    extern __shared__ __align__(16) uint32_t on_chip[];
    __shared__ unsigned long long total;
    __shared__ uint64_t of_warps[32];
    const comparing_block team{{&total}, of_warps};
    uint32_t* room =
        shape.shared_bytes > 0 ? on_chip : shape.scratch + blockIdx.x * shape.scratch_words;
    claim_and_decode_shots(team, shape, shots, [&](uint32_t shot) {
        return ordered_decoder(team, problem, room).decode(shots, shot);
    });
}

} // namespace

void launch(gpu::queue& queue, const problem_view& problem, const grid& shape, const batch& shots) {
    osd_kernel<<<shape.num_blocks, shape.num_threads, shape.shared_bytes, queue.stream()>>>(
        problem, shape, shots);
    gpu::check(cudaGetLastError(), "launching OSD");
}

size_t load(gpu::device& device, const grid& shape) {
    return gpu::load_kernel(device, osd_kernel, shape.num_threads, shape.shared_bytes);
}

} // namespace gr::qec::decode::osd
