// The CUDA kernel that decodes a batch for the decoder `matching`, with one warp for each shot.

#include "decode/matching/shot_decoder.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::matching {
namespace {

/// This limit lets a multiprocessor hold 32 one-warp blocks, which is the most that any GPU takes.
constexpr int max_registers = 64;

/// Each block decodes one shot. The GPU's own scheduler then balances the slow shots, and other
/// kernels can run between blocks.
__global__ void __maxnreg__(max_registers)
    match_shots(const __grid_constant__ shot_decoder decoder, const __grid_constant__ batch shots) {
    if (const auto shot = static_cast<uint32_t>(shot_to_do(shots, blockIdx.x));
        shot < shots.num_shots)
        decoder.decode<gpu::warp_lanes>(shots, shot, shared_scratch());
}

} // namespace

void load_kernel(gpu::device& gpu, const shot_decoder& decoder) {
    gpu::load_kernel(gpu, match_shots, device_decoder::num_threads, decoder.scratch_bytes());
}

void launch_kernel(gpu::queue& queue, const shot_decoder& decoder, const batch& shots) {
    if (shots.num_shots == 0)
        return;
    match_shots<<<static_cast<unsigned>(shots.num_shots), device_decoder::num_threads,
                  decoder.scratch_bytes(), queue.stream()>>>(decoder, shots);
    gpu::check(cudaGetLastError(), "launching the matching kernel");
}

} // namespace gr::qec::decode::matching
