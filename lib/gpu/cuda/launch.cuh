#pragma once

#include "gpu/cuda/check.h"
#include "gpu/cuda/small_kernels.h"
#include "gpu/for_each.h"

namespace gr::qec::gpu {

template <class Body>
__global__ void for_each_kernel(size_t count, Body body) {
    const size_t stride = size_t{gridDim.x} * blockDim.x;
    for (size_t index = size_t{blockIdx.x} * blockDim.x + threadIdx.x; index < count;
         index += stride)
        body(index);
}

template <class Body>
struct kernel_registration {
    static void load() {
        cudaFuncAttributes attributes{};
        if (cudaFuncGetAttributes(&attributes, for_each_kernel<Body>) != cudaSuccess)
            cudaGetLastError(); // Its launch reports the error, if the kernel is ever needed.
    }
    static inline const bool is_registered = register_small_kernel(load);
};

template <class Body>
void for_each(queue& on, size_t count, const Body& body) {
    static_cast<void>(&kernel_registration<Body>::is_registered);
    constexpr size_t threads = 256;
    constexpr size_t max_blocks = 1 << 16;
    if (count == 0)
        return;
    const auto blocks = static_cast<unsigned>(std::min(util::ceil_div(count, threads), max_blocks));
    for_each_kernel<<<blocks, threads, 0, on.stream()>>>(count, body);
    check(cudaGetLastError(), "launching a kernel");
}

template <class Body>
__global__ void team_kernel(const __grid_constant__ Body body) {
    body(detail::whole_block());
}

template <class Body>
void for_team(queue& on, const Body& body) {
    team_kernel<<<1, Body::num_threads, 0, on.stream()>>>(body);
    check(cudaGetLastError(), "launching a kernel");
}

/// Loads a kernel and lets it use all the shared memory there is. Returns how many blocks of the
/// given shape fit on a multiprocessor.
template <class Kernel>
size_t load(device& on, Kernel* kernel, int threads, size_t shared_bytes) {
    on.activate();
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
    const size_t max_dynamic_bytes = on.properties().shared_bytes - attributes.sharedSizeBytes;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(max_dynamic_bytes)),
          "raising a kernel's shared memory");
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes),
          "sizing a grid");
    if (blocks == 0)
        throw std::runtime_error("a kernel does not fit on " + on.name());
    return blocks;
}

} // namespace gr::qec::gpu
