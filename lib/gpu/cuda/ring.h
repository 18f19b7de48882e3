// Ring buffers in a GPU's memory. `index` is the GPU's CUDA device index.

#pragma once

#include "gpu/device.h"

namespace gr::qec::gpu {

/// Returns the unit in which the GPU maps memory, in bytes.
size_t cuda_granule(int index);

/// Allocates memory that is mapped twice, end to end, and is not zeroed. The GPU must be the
/// calling thread's current one, and `bytes` a multiple of its granule. Throws std::runtime_error
/// on failure.
memory map_cuda_ring(int index, size_t bytes);

} // namespace gr::qec::gpu
