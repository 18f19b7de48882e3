#include "kernels/bit_packing.h"

#include "gpu/launch.cuh"

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const kernels::pack_body&);
template void for_each(queue&, size_t, const kernels::unpack_body&);

} // namespace gr::qec::gpu
