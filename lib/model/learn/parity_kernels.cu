// Instantiates the CUDA kernels that count parities, so that .cc files can launch them.

#include "model/learn/parity_kernels.h"

#include "gpu/cuda/launch.cuh"

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const transpose_shots_body&);
template void for_each(queue&, size_t, const count_parities_body&);

} // namespace gr::qec::gpu
