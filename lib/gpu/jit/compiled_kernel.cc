// Loads the machine code that NVRTC compiled, and sizes and launches its kernels, through CUDA's
// driver API. compiler.cc does the compiling.

#include "gpu/jit/compiled_kernel.h"

#include "gpu/cuda/caps.h"
#include "gpu/cuda/driver.h"

#include <mutex>

namespace gr::qec::gpu {
namespace {

/// Returns the module for this machine code, and loads it if the GPU does not have it yet. The GPU
/// must be current. Modules are never unloaded, since that would wait for every running kernel.
CUmodule load_once(device& gpu, const std::string& code) {
    static std::mutex mutex;
    static auto* const loaded = new std::map<std::pair<device*, std::string>, CUmodule>();
    const std::lock_guard lock(mutex);
    CUmodule& module = (*loaded)[{&gpu.whole(), code}];
    if (module == nullptr)
        check_driver(QEC_DRIVER_FUNCTION(cuModuleLoadData)(&module, code.data()),
                     "loading a kernel");
    return module;
}

} // namespace

/// Returns the GPU's compute capability, both as it is and after any cap from the environment.
generation generation_of(device& gpu) {
    constexpr std::string_view doing = "asking for the GPU's generation";
    gpu.activate();
    int index = 0;
    int major = 0;
    int minor = 0;
    check(cudaGetDevice(&index), doing);
    check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index), doing);
    check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index), doing);
    const int actual = 10 * major + minor;
    return {actual, capped_compute_capability(actual)};
}

compiled_kernel::compiled_kernel(device& gpu, const program& source, const char* name,
                                 uint32_t num_threads, size_t shared_bytes, uint32_t cluster_size)
    : d_gpu(&gpu), d_num_threads(num_threads), d_shared_bytes(shared_bytes),
      d_cluster_size(cluster_size) {
    constexpr std::string_view doing = "loading a kernel";
    constexpr uint32_t max_portable_cluster_size = 8;
    const std::string code = compile(source);
    gpu.activate();
    check_driver(QEC_DRIVER_FUNCTION(cuModuleGetFunction)(&d_function, load_once(gpu, code), name),
                 doing);
    const auto set = QEC_DRIVER_FUNCTION(cuFuncSetAttribute);
    check_driver(set(d_function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     static_cast<int>(shared_bytes)),
                 doing);
    if (cluster_size > max_portable_cluster_size)
        check_driver(set(d_function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
                     doing);
}

size_t compiled_kernel::max_active_clusters() const {
    constexpr std::string_view doing = "sizing a grid";
    d_gpu->activate();
    int count = 0;
    if (d_cluster_size == 1) {
        check_driver(QEC_DRIVER_FUNCTION(cuOccupancyMaxActiveBlocksPerMultiprocessor)(
                         &count, d_function, static_cast<int>(d_num_threads), d_shared_bytes),
                     doing);
        return static_cast<size_t>(count) * d_gpu->properties().num_processors;
    }
    CUlaunchConfig config{
        d_cluster_size, 1, 1, d_num_threads, 1, 1, static_cast<unsigned>(d_shared_bytes)};
    // A partition's stream tells the driver which multiprocessors to count.
    if (d_gpu != &d_gpu->whole())
        config.hStream = d_gpu->make_queue()->stream();
    const CUresult status =
        QEC_DRIVER_FUNCTION(cuOccupancyMaxActiveClusters)(&count, d_function, &config);
    if (status == CUDA_ERROR_INVALID_CLUSTER_SIZE)
        return 0;
    check_driver(status, doing);
    return count;
}

int compiled_kernel::launch(CUstream_st* stream, size_t num_clusters, const void* arguments) const {
    static const auto launch_kernel = QEC_DRIVER_FUNCTION(cuLaunchKernel);
    void* parameters[] = {const_cast<void*>(arguments)};
    return launch_kernel(d_function, num_clusters * d_cluster_size, 1, 1, d_num_threads, 1, 1,
                         d_shared_bytes, stream, parameters, nullptr);
}

} // namespace gr::qec::gpu
