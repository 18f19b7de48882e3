// Instantiates the CUDA kernel of the segmented scan over rows, so that .cc files can launch it.

#include "gpu/cuda/launch.cuh"
#include "kernels/segmented_scan_body.h"

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const kernels::segmented_scan_body&);

} // namespace gr::qec::gpu
