#pragma once

#include "gpu/device.h"

namespace gr::qec::gpu {

/// The unit in which this GPU maps memory.
size_t cuda_granule(int index);

/// Memory on the calling thread's current GPU, mapped twice, end to end. It is not zeroed.
memory map_cuda_ring(int index, size_t bytes);

} // namespace gr::qec::gpu
