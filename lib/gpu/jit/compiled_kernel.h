// Kernels that NVRTC compiles at run time, and a cache of their machine code on disk. These
// functions are defined only in a build with CUDA.

#pragma once

#include "gpu/device.h"

#include <map>

struct CUfunc_st;

namespace gr::qec::gpu {

/// The source of a kernel, and the GPU generation to compile it for.
struct program {
    /// The text of each source file, by the name under which it is included.
    std::map<std::string, std::string> files;
    /// The name of the file in `files` that is compiled.
    std::string main_file;
    /// Ten times the major version plus the minor one, such as 90.
    int compute_capability;
};

/// Returns why the NVRTC library cannot be opened, or an empty string if it can.
QEC_API const std::string& why_no_compiler();

/// Returns why NVRTC cannot be opened or does not know that compute capability, or an empty string.
std::string why_no_compiler(int compute_capability);

/// Returns the program's machine code, as a cubin. It comes from the cache in
/// $XDG_CACHE_HOME/gr-qec or ~/.cache/gr-qec if it is there, and is otherwise compiled and stored
/// there. This needs no GPU. Throws std::runtime_error if NVRTC is missing or the program does not
/// compile.
std::string compile(const program& source);

/// Returns whether the cache has the program's machine code. NVRTC must be available.
bool is_compiled(const program& source);

/// A GPU's compute capability, in the form that `program` takes.
struct generation {
    int actual;
    /// The newest whose features may be used, which GR_QEC_MAX_COMPUTE_CAPABILITY can lower.
    int usable = actual;
};

/// Returns the GPU's compute capability, both as it is and after any cap from the environment.
generation generation_of(device& gpu);

/// A kernel that was compiled at run time and loaded on a GPU, with the shape that it is launched
/// in.
class compiled_kernel {
public:
    /// Compiles the program and loads its kernel `name`. Each block has `num_threads` threads and
    /// `shared_bytes` of dynamic shared memory. `cluster_size` is the number of blocks in a
    /// cluster, which the kernel's source must also declare, or 1 without clusters. The code stays
    /// loaded for good, since unloading it would wait for every other kernel.
    compiled_kernel(device& gpu, const program& source, const char* name, uint32_t num_threads,
                    size_t shared_bytes, uint32_t cluster_size);

    /// Returns how many clusters, or blocks if there are no clusters, the device can run at once.
    /// It is 0 if the device cannot run a cluster of this size.
    size_t max_active_clusters() const;
    /// Enqueues the kernel, and returns CUDA's error code. `arguments` points to the kernel's one
    /// parameter.
    int launch(CUstream_st* stream, size_t num_clusters, const void* arguments) const;

private:
    device* d_gpu;
    CUfunc_st* d_function = nullptr;
    uint32_t d_num_threads;
    size_t d_shared_bytes;
    uint32_t d_cluster_size;
};

} // namespace gr::qec::gpu
