#include "stream/test_kernels.h"

#include "gpu/cuda/launch.cuh"

template void gr::qec::gpu::for_each(queue&, size_t, const test::byte_sum&);
