// The CUDA kernels that sample an error model, as whole shots and as a stream of rounds. Each
// thread runs one task, which draws a few errors and flips their targets atomically.

#include "model/sample/error_sampler.h"

#include "gpu/cuda/launch.cuh"
#include "model/sample/sample_rounds.h"

namespace gr::qec {

void launch_error_sampler(gpu::queue& queue, const error_sampler_view& model,
                          const sample_batch& batch) {
    gpu::for_each(queue, batch.num_shots * model.num_tasks(), [=] __device__(size_t index) {
        sample_task(model, batch, index / model.num_tasks(), index % model.num_tasks());
    });
}

template void gpu::for_each(gpu::queue&, size_t, const sample_rounds&);

} // namespace gr::qec
