// The CUDA definitions of for_each() and for_team(), and the loading of larger kernels. A .cu file
// includes this to instantiate them for its bodies.

#pragma once

#include "gpu/cuda/check.h"
#include "gpu/cuda/small_kernels.h"
#include "gpu/for_each.h"

namespace gr::qec::gpu {

/// Calls `body(index)` for every index below `count`, in a grid-stride loop.
template <class Body>
__global__ void for_each_kernel(size_t count, Body body) {
    const size_t stride = size_t{gridDim.x} * blockDim.x;
    for (size_t index = size_t{blockIdx.x} * blockDim.x + threadIdx.x; index < count;
         index += stride)
        body(index);
}

/// Registers a body's kernel while its library is loaded, so that a GPU loads the kernel with its
/// first queue. Loading it at its first launch would wait for all running kernels.
template <class Body>
struct kernel_registration {
    static void load() {
        cudaFuncAttributes attributes{};
        if (cudaFuncGetAttributes(&attributes, for_each_kernel<Body>) != cudaSuccess)
            cudaGetLastError(); // Its launch reports the error, if the kernel is ever needed.
    }
    static inline const bool is_registered = register_small_kernel(load);
};

/// Enqueues a kernel that calls `body(index)` for every index below `count`.
template <class Body>
void for_each(queue& on, size_t count, const Body& body) {
    // Taking the constant's address instantiates it, and its initialiser registers the kernel.
    static_cast<void>(&kernel_registration<Body>::is_registered);
    constexpr size_t threads = 256;
    constexpr size_t max_blocks = 1 << 16;
    if (count == 0)
        return;
    const auto blocks = static_cast<unsigned>(std::min(util::ceil_div(count, threads), max_blocks));
    for_each_kernel<<<blocks, threads, 0, on.stream()>>>(count, body);
    check(cudaGetLastError(), "launching a kernel");
}

/// Calls the body on every thread of a block, with the block as its team.
template <class Body>
__global__ void team_kernel(const __grid_constant__ Body body) {
    body(detail::whole_block());
}

/// Enqueues one thread block, each of whose threads calls `body(team)`.
template <class Body>
void for_team(queue& on, const Body& body) {
    team_kernel<<<1, Body::num_threads, 0, on.stream()>>>(body);
    check(cudaGetLastError(), "launching a kernel");
}

/// Loads a kernel, and allows it all the dynamic shared memory that a block can have. Returns how
/// many blocks with these `threads` and `shared_bytes` fit on one multiprocessor. Throws
/// std::runtime_error if none does.
template <class Kernel>
size_t load_kernel(device& on, Kernel* kernel, int threads, size_t shared_bytes) {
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
