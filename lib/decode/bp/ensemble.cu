#include "decode/bp/ensemble.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const decode::bp::keep_contested&);
template void for_each(queue&, size_t, const decode::bp::keep_winners&);

} // namespace gr::qec::gpu
