// Instantiates the CUDA kernels that pack, unpack and count bits, so that .cc files can launch
// them.

#include "kernels/bit_packing.h"

#include "gpu/cuda/launch.cuh"
#include "kernels/bit_counts.h"

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const kernels::pack_body&);
template void for_each(queue&, size_t, const kernels::unpack_body&);
template void for_each(queue&, size_t, const kernels::count_bits_body&);
template void for_each(queue&, size_t, const kernels::bit_rates_body&);

} // namespace gr::qec::gpu
