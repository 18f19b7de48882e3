// Instantiates the CUDA kernel of the segmented scan over rows, so that .cc files can launch it.

#include "gpu/cuda/launch.cuh"
#include "kernels/running_totals_core.h"

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const kernels::total_rows&);

} // namespace gr::qec::gpu
