#pragma once

#include "gpu/device.h"

#include <map>

// Kernels that NVRTC compiles at run time. These exist only where `with_cuda` is true.

struct CUfunc_st;

namespace gr::qec::gpu {

struct program {
    /// By file name.
    std::map<std::string, std::string> files;
    std::string main_file;
    /// Such as 90.
    int compute_capability;
};

/// Empty if NVRTC can be opened.
const std::string& why_no_compiler();

/// Machine code, from the cache in $XDG_CACHE_HOME/gr-qec if it is there. Needs no GPU.
std::string compile(const program& source);

/// Whether that cache has it.
bool is_compiled(const program& source);

int compute_capability(device& gpu);

class compiled_kernel {
public:
    /// Stays loaded, since unloading would wait for every other kernel.
    compiled_kernel(device& gpu, const program& source, const char* name, uint32_t num_threads,
                    size_t shared_bytes, uint32_t cluster_size);

    /// How many clusters, or blocks, the GPU holds at once.
    size_t most_clusters() const;
    /// Returns CUDA's error code. `arguments` is the kernel's one parameter.
    int launch(CUstream_st* stream, size_t num_clusters, const void* arguments) const;

private:
    device* d_gpu;
    CUfunc_st* d_function = nullptr;
    uint32_t d_num_threads;
    size_t d_shared_bytes;
    uint32_t d_cluster_size;
};

} // namespace gr::qec::gpu
