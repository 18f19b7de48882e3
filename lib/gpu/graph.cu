// Instantiates the CUDA kernel for raise_flag, which sets a word to tell a poller that earlier work
// has finished.

#include "gpu/cuda/launch.cuh"
#include "gpu/graph.h"

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const raise_flag&);

} // namespace gr::qec::gpu
