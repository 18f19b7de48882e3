// This file instantiates the CUDA kernel of the stream tests' adder block, so that .cc files can
// launch it.

#include "stream/test_kernels.h"

#include "gpu/cuda/launch.cuh"

template void gr::qec::gpu::for_each(queue&, size_t, const test::byte_sum&);
