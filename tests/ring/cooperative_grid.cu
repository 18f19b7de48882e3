// Launches a cooperative grid that does nothing but meet at a grid-wide barrier. Each block asks
// for all of an SM's shared memory, so the grid needs one free SM for each block.

#include "gpu/cuda/launch.cuh"
#include "ring/cooperative_grid.h"

#include <cooperative_groups.h>

namespace gr::qec::test {
namespace {

__global__ void grid_barrier() { cooperative_groups::this_grid().sync(); }

} // namespace

void enqueue_cooperative_grid(gpu::queue& on, unsigned num_blocks) {
    const size_t bytes = on.owner().properties().shared_bytes;
    gpu::load_kernel(on.owner(), grid_barrier, 32, bytes);
    gpu::check(
        cudaLaunchCooperativeKernel(grid_barrier, num_blocks, 32, nullptr, bytes, on.stream()),
        "launching a cooperative grid");
}

} // namespace gr::qec::test
