#include "gpu/cuda/launch.cuh"
#include "gpu/graph.h"

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const raise_flag&);

} // namespace gr::qec::gpu
