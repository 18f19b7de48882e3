// Instantiates the CUDA kernels of noise, type conversion and the FFT's reordering. Their bodies
// are in headers that both back ends compile.

#include "gpu/cuda/launch.cuh"
#include "kernels/conversion.h"
#include "kernels/noise.h"
#include "kernels/row_rotation.h"

namespace gr::qec {

template void gpu::for_each(gpu::queue&, size_t, const kernels::noise_body&);
template void gpu::for_each(gpu::queue&, size_t, const kernels::conversion_body&);
template void gpu::for_each(gpu::queue&, size_t, const kernels::rotation_body&);

} // namespace gr::qec
