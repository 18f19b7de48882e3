#include "gpu/cuda/small_kernels.h"

#include <cuda_runtime.h>

#include <vector>

namespace gr::qec::gpu {
namespace {

std::vector<const void*>& small_kernels() {
    static std::vector<const void*> all;
    return all;
}

} // namespace

bool list_small_kernel(const void* kernel) {
    small_kernels().push_back(kernel);
    return true;
}

void load_small_kernels() {
    cudaFuncAttributes attributes{};
    for (const void* kernel : small_kernels())
        if (cudaFuncGetAttributes(&attributes, kernel) != cudaSuccess)
            cudaGetLastError(); // Its launch reports the error, if the kernel is ever needed.
}

} // namespace gr::qec::gpu
