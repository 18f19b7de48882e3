// Turns the error codes of the CUDA runtime into exceptions.

#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

namespace gr::qec::gpu {

/// Throws std::runtime_error unless a CUDA call succeeded. `doing` completes the message "CUDA
/// error while ...". It first clears the thread's last error, so that a later check does not report
/// it again.
inline void check(cudaError_t status, const std::string_view doing) {
    if (status == cudaSuccess)
        return;
    cudaGetLastError();
    throw std::runtime_error("CUDA error while " + std::string(doing) + ": " +
                             cudaGetErrorString(status));
}

} // namespace gr::qec::gpu
