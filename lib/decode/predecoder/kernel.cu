// The predecoder's CUDA kernel. Each block has one warp and takes one shot, so the GPU's own
// scheduler balances the shots, and other kernels can run between blocks. The predecoder is a quick
// first stage that solves only easy shots, and gives the others up.

#include "decode/predecoder/predecoder.h"
#include "decode/predecoder/search.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::predecoder {
namespace {

constexpr unsigned num_threads = 32;

/// Predecodes the shot that this thread block's index selects from the batch's to-do list.
__global__ void __maxnreg__(gpu::one_warp_max_registers)
    predecode(const __grid_constant__ view model, const __grid_constant__ batch shots) {
    if (const size_t shot = shot_to_do(shots, blockIdx.x); shot < shots.num_shots)
        decode_shot(model, shots, shot, gpu::shared_scratch<scratch_unit>(),
                    {threadIdx.x, num_threads});
}

} // namespace

void load_kernel(gpu::device& gpu, const view& model) {
    gpu::load_kernel(gpu, predecode, num_threads, workspace_bytes(model));
}

void launch_kernel(gpu::queue& queue, const view& model, const batch& shots) {
    predecode<<<static_cast<unsigned>(shots.num_shots), num_threads, workspace_bytes(model),
                queue.stream()>>>(model, shots);
    gpu::check(cudaGetLastError(), "launching the predecoder");
}

} // namespace gr::qec::decode::predecoder
