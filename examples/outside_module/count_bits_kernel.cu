// The CUDA kernel of the block `count_bits`, and its launch.

#include "count_bits_kernel.h"

#include <stdexcept>

namespace {

/// Each thread counts the ones in one item.
__global__ void count_bits(bit_count_job job) {
    const size_t item = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (item >= job.num_items)
        return;
    int32_t count = 0;
    for (size_t byte = 0; byte < job.itemsize; ++byte)
        count += __popc(job.items[item * job.itemsize + byte]);
    job.counts[item] = count;
}

} // namespace

void launch(CUstream_st* stream, const bit_count_job& job) {
    constexpr unsigned threads = 256;
    count_bits<<<(job.num_items + threads - 1) / threads, threads, 0, stream>>>(job);
    if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}
