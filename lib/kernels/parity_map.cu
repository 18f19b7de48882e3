// The CUDA kernel that multiplies packed bit rows by a sparse binary matrix. Each thread computes
// one output byte, so no two threads write to the same byte.

#include "kernels/parity_map.h"

#include "gpu/cuda/launch.cuh"

namespace gr::qec::kernels {

void launch_parity_map(gpu::queue& queue, const parity_view& map, const parity_batch& batch) {
    gpu::for_each(queue, batch.num_items * map.out_bytes, [=] __device__(size_t index) {
        map_byte(map, batch, index / map.out_bytes, index % map.out_bytes);
    });
}

} // namespace gr::qec::kernels
