// Instantiates the CUDA kernel that looks up each shot of a batch in a lookup table.

#include "decode/lut/table.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const decode::lut::look_up&);

} // namespace gr::qec::gpu
