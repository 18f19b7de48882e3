// This file compiles the CUDA kernels that gather the syndromes of a batch of windows from a stream
// of rounds, and that scatter their predictions.

#include "decode/compose/windows/batch_kernels.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const decode::windows::gather_windows&);
template void for_each(queue&, size_t, const decode::windows::scatter_windows&);

} // namespace gr::qec::gpu
