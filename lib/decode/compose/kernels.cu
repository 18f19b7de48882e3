// Instantiates the small CUDA kernels of decoders that are built from others. They list the shots
// for a second stage, copy those shots' rows, and convert results into outputs for each error.

#include "decode/common/shot_selection.h"
#include "decode/compose/cascade.h"
#include "decode/compose/error_output_kernels.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const decode::append_selected<decode::needs_second_stage>&);
template void for_each(queue&, size_t, const decode::append_selected<decode::every_shot>&);
template void for_each(queue&, size_t, const decode::copy_listed_row&);
template void for_each(queue&, size_t, const decode::gather_bits&);
template void for_each(queue&, size_t, const decode::convert_marginals&);

} // namespace gr::qec::gpu
