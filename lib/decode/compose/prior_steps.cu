// The GPU kernels that run before and after a decoder whose priors vary from shot to shot. The
// first checks a shot's priors and writes the decoder's inputs. The second corrects the outputs for
// the errors with p > 0.5, which the first took as having happened. Each thread block takes one
// shot.

#include "decode/compose/prior_steps.h"

#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode {
namespace {

/// Runs `step` on the shot that this thread block's index selects from the batch's to-do list.
template <class Step>
__global__ __launch_bounds__(prior_step::num_threads) void prior_step_kernel(
    const __grid_constant__ Step step) {
    if (const size_t shot = shot_to_do(step.outer, blockIdx.x); shot < step.outer.num_shots)
        step(thread_block{}, shot);
}

} // namespace

template <class Step>
void launch_prior_step(gpu::queue& queue, const Step& step) {
    const auto num_blocks = static_cast<unsigned>(step.outer.num_shots);
    prior_step_kernel<<<num_blocks, prior_step::num_threads, 0, queue.stream()>>>(step);
    gpu::check(cudaGetLastError(), "launching the kernel for each shot's priors");
}

template void launch_prior_step(gpu::queue&, const step_before_decoder&);
template void launch_prior_step(gpu::queue&, const step_after_decoder&);

void load_prior_steps(gpu::device& device) {
    gpu::load_kernel(device, prior_step_kernel<step_before_decoder>, prior_step::num_threads, 0);
    gpu::load_kernel(device, prior_step_kernel<step_after_decoder>, prior_step::num_threads, 0);
}

} // namespace gr::qec::decode
