#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

namespace gr::qec::gpu {

/// Throws unless a CUDA call succeeded. `doing` completes "CUDA error while ...".
inline void check(cudaError_t status, const std::string_view doing) {
    if (status == cudaSuccess)
        return;
    cudaGetLastError();
    throw std::runtime_error("CUDA error while " + std::string(doing) + ": " +
                             cudaGetErrorString(status));
}

} // namespace gr::qec::gpu
