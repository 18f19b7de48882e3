// Instantiates the CUDA kernels of soft readout, so that .cc files can launch them.

#include "kernels/soft_readout.h"

#include "gpu/cuda/launch.cuh"

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const kernels::soft_discrimination_body&);
template void for_each(queue&, size_t, const kernels::readout_priors_body&);

} // namespace gr::qec::gpu
