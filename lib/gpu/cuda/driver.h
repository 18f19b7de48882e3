// Access to CUDA's driver API. Its functions are looked up through the runtime instead of being
// linked, so that the library also loads on a machine without a driver.

#pragma once

#include "gpu/cuda/check.h"

#include <cuda.h>
#include <fmt/format.h>

namespace gr::qec::gpu {

/// Returns the driver's function of this name, in the form that it had in CUDA `abi_version` (12000
/// is 12.0). Throws std::runtime_error if the driver lacks it.
template <class Function>
Function* driver_function(const char* name, unsigned abi_version = 12000) {
    void* address = nullptr;
    check(cudaGetDriverEntryPointByVersion(name, &address, abi_version, cudaEnableDefault),
          "looking up a driver function");
    if (address == nullptr)
        throw std::runtime_error(fmt::format("the CUDA driver has no {}", name));
    return reinterpret_cast<Function*>(address);
}

/// Looks up a function that cuda.h declares, and returns a pointer of the right type.
#define QEC_DRIVER_FUNCTION(name) driver_function<decltype(name)>(#name)

/// Throws std::runtime_error unless a driver call succeeded. `doing` completes the message "CUDA
/// error while ...".
inline void check_driver(CUresult status, std::string_view doing) {
    if (status == CUDA_SUCCESS)
        return;
    const char* text = "unknown error";
    QEC_DRIVER_FUNCTION(cuGetErrorString)(status, &text);
    throw std::runtime_error(fmt::format("CUDA error while {}: {}", doing, text));
}

} // namespace gr::qec::gpu
