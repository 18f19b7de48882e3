// The GPU kernel of ordered-statistics decoding. Each thread block takes shots from the batch's
// to-do list, and decodes them one at a time.

#include "decode/osd/kernel.h"

#include "decode/common/teams.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::osd {
namespace {

/// The team of a thread block, with the reduction that OSD needs. The block has whole warps.
struct block_with_minimum : thread_block {
    /// Shared memory with an entry for each warp.
    uint64_t* warp_minima;

    __device__ static uint64_t warp_minimum(uint64_t value) {
        const uint32_t high = gpu::warp_lanes::reduce_min(value >> 32);
        const uint32_t low = value >> 32 == high ? static_cast<uint32_t>(value) : UINT32_MAX;
        return uint64_t{high} << 32 | gpu::warp_lanes::reduce_min(low);
    }

    /// Returns the smallest of all threads' values. It is also a barrier.
    __device__ uint64_t reduce_min(uint64_t value) const {
        value = warp_minimum(value);
        if (rank() % 32 == 0)
            warp_minima[rank() / 32] = value;
        sync();
        value = rank() % 32 < size() / 32 ? warp_minima[rank() % 32] : UINT64_MAX;
        sync();
        return warp_minimum(value);
    }
};

/// Decodes a batch by ordered statistics. Each thread block takes one shot at a time. `MayVary`
/// says whether shots may bring their own priors.
template <bool MayVary>
__global__
__launch_bounds__(max_threads) void osd_kernel(const __grid_constant__ problem_view problem,
                                               const __grid_constant__ grid config,
                                               const __grid_constant__ batch shots) {
    extern __shared__ __align__(16) uint32_t shared_memory[];
    __shared__ unsigned long long total;
    __shared__ uint64_t warp_minima[32];
    const block_with_minimum team{{&total}, warp_minima};
    uint32_t* scratch = config.shared_bytes > 0
                            ? shared_memory
                            : config.scratch + blockIdx.x * config.scratch_words;
    claim_and_decode_shots(team, config, shots, [&](uint32_t shot) {
        return osd_decoder(team, problem, scratch).template decode<MayVary>(shots, shot);
    });
}

auto* kernel_for(const problem_view& problem) {
    return problem.has_varying_priors ? osd_kernel<true> : osd_kernel<false>;
}

} // namespace

void launch(gpu::queue& queue, const problem_view& problem, const grid& config,
            const batch& shots) {
    kernel_for(
        problem)<<<config.num_blocks, config.num_threads, config.shared_bytes, queue.stream()>>>(
        problem, config, shots);
    gpu::check(cudaGetLastError(), "launching OSD");
}

size_t load(gpu::device& device, const problem_view& problem, const grid& config) {
    return gpu::load_kernel(device, kernel_for(problem), config.num_threads, config.shared_bytes);
}

} // namespace gr::qec::decode::osd
