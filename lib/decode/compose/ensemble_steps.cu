// The GPU kernels of the steps that an ensemble runs besides its members: answering the easiest
// shots beforehand, pooling the members' solutions, and finding the gap. Each thread block is one
// warp.

#include "decode/compose/ensemble_steps.h"

#include "decode/compose/ensemble_gap_step.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::ensemble {
namespace {

constexpr int threads_per_block = 32;

/// Runs the step on each shot of its to-do list.
template <class Step, bool MayVary>
__global__ __launch_bounds__(threads_per_block,
                             32) void step_kernel(const __grid_constant__ Step step) {
    const size_t count = num_to_do(step.shots);
    for (size_t position = blockIdx.x; position < count; position += gridDim.x)
        step.template run<gpu::warp_lanes, MayVary>(blockIdx.x, position);
}

template <class Step>
auto* kernel_for(bool has_varying_priors) {
    return has_varying_priors ? step_kernel<Step, true> : step_kernel<Step, false>;
}

} // namespace

template <class Step>
void launch_step(gpu::queue& queue, size_t num_warps, const Step& step) {
    kernel_for<Step>(step.shots.prior_llrs !=
                     nullptr)<<<num_warps, threads_per_block, 0, queue.stream()>>>(step);
    gpu::check(cudaGetLastError(), "launching a step of an ensemble");
}

template void launch_step(gpu::queue&, size_t, const screen_step&);
template void launch_step(gpu::queue&, size_t, const pool_step&);
template void launch_step(gpu::queue&, size_t, const gap_step&);

void load_steps(gpu::device& device, bool has_varying_priors) {
    gpu::load_kernel(device, kernel_for<screen_step>(has_varying_priors), threads_per_block, 0);
    gpu::load_kernel(device, kernel_for<pool_step>(has_varying_priors), threads_per_block, 0);
    gpu::load_kernel(device, kernel_for<gap_step>(has_varying_priors), threads_per_block, 0);
}

} // namespace gr::qec::decode::ensemble

template void gr::qec::gpu::for_each(queue&, size_t, const decode::ensemble::drop_if_stopped&);
