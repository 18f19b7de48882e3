#include "decode/matching/core.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::matching {
namespace {

/// Lets a multiprocessor hold 32 blocks, the most that any takes.
constexpr int most_registers = 64;

/// A block a shot, so the GPU evens the slow ones out, and other work gets in between.
__global__ void __maxnreg__(most_registers)
    match_shots(const __grid_constant__ shot_decoder decoder, const __grid_constant__ batch shots) {
    if (const auto shot = static_cast<uint32_t>(shot_to_do(shots, blockIdx.x));
        shot < shots.num_shots)
        decoder.decode<gpu::warp_lanes>(shots, shot, on_chip_scratch());
}

} // namespace

void load_kernel(gpu::device& gpu, const shot_decoder& decoder) {
    gpu::load_kernel(gpu, match_shots, core::num_threads, decoder.scratch_bytes());
}

void launch_kernel(gpu::queue& queue, const shot_decoder& decoder, const batch& shots) {
    if (shots.num_shots == 0)
        return;
    match_shots<<<static_cast<unsigned>(shots.num_shots), core::num_threads,
                  decoder.scratch_bytes(), queue.stream()>>>(decoder, shots);
    gpu::check(cudaGetLastError(), "launching the matching kernel");
}

} // namespace gr::qec::decode::matching
