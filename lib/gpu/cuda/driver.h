#pragma once

#include "gpu/cuda/check.h"

#include <cuda.h>
#include <fmt/format.h>

// The driver's functions come through the runtime, so that the library loads where there is no
// driver.

namespace gr::qec::gpu {

template <class Function>
Function* driver_function(const char* name, unsigned abi_version = 12000) {
    void* address = nullptr;
    check(cudaGetDriverEntryPointByVersion(name, &address, abi_version, cudaEnableDefault),
          "looking up a driver function");
    if (address == nullptr)
        throw std::runtime_error(fmt::format("the CUDA driver has no {}", name));
    return reinterpret_cast<Function*>(address);
}

#define QEC_DRIVER_FUNCTION(name) driver_function<decltype(name)>(#name)

inline void check_driver(CUresult status, std::string_view doing) {
    if (status == CUDA_SUCCESS)
        return;
    const char* text = "unknown error";
    QEC_DRIVER_FUNCTION(cuGetErrorString)(status, &text);
    throw std::runtime_error(fmt::format("CUDA error while {}: {}", doing, text));
}

} // namespace gr::qec::gpu
