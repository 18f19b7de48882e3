// The entry point and the launch function of a persistent kernel, which is one that polls for work
// until it is stopped. Each launch runs one time slice of it, as time_slice.h explains.
//
// Device code does not link across shared libraries, so each module compiles its own persistent
// kernels from these templates. It hands the library a struct of function pointers to run them by.
//
// The templates take a `Body`, which is a type with:
// - `arguments`, a trivially copyable type. Each thread block gets its own copy.
// - `num_threads`, the size of a thread block.
// - `max_blocks`, the most kernels of this body that can share a grid, as one block each.
// - `run(arguments, slice, scratch)`, which all threads call, and which returns when the slice is
//   over. `scratch` is dynamic shared memory on a GPU.

#pragma once

#include <gnuradio/qec/gpu/detail/time_slice.h>
#include <gnuradio/qec/gpu/device.h>

namespace gr::qec::gpu::detail {

/// The version of the structs that the library shares with the kernels of other modules. Raise it
/// with any change to them, so that the library refuses a module that was built for the old ones.
constexpr uint32_t persistent_abi_version = 3;

/// The maximum number of persistent kernels that any device runs at once.
constexpr uint32_t max_persistent_kernels = 32;

/// What the thread block that runs one persistent kernel needs in order to run one time slice.
struct block_context {
    /// The kernel's control block, at the address by which the device reaches it.
    control_block* control;
    /// A counter in device memory, by which a slice waits for the kernel's previous one. It is null
    /// if the stream already keeps the slices apart.
    uint64_t* num_finished_slices;
    /// The number of this kernel's slices that come before this one.
    uint64_t slice_index;
};

/// The parameters for launching one time slice of a grid, each block of which is a persistent
/// kernel.
struct launch_request {
    CUstream_st* stream;
    uint32_t num_blocks;
    /// For each block, a host pointer to its `Body::arguments`.
    const void* const* arguments;
    /// An array with the context of each block.
    const block_context* contexts;
    /// The dynamic shared memory that each block needs.
    size_t scratch_bytes;
    /// Either 0, or the most shared memory that a block can have. In the latter case each block
    /// takes it all, and so has a multiprocessor to itself. From compute capability 9.0, it takes
    /// that multiprocessor while the previous slice still runs.
    size_t reserved_bytes;
};

/// A persistent kernel's compiled code for both back ends. A default-constructed one has no code.
struct persistent_code {
    /// The version of the shared structs that the code was compiled with.
    uint32_t abi_version = 0;
    /// Runs the body on the calling thread, until its time slice ends or it asks to be relaunched.
    void (*run_on_host)(const void* arguments, control_block* control, uint8_t* scratch) = nullptr;
    /// Enqueues one time slice, and returns CUDA's error code. It is null if nvcc did not compile
    /// the code.
    int (*launch)(const launch_request& request) = nullptr;
};

/// Runs the body until the current time slice ends, and reports its state in the control block. All
/// threads of the block call it. If the body asked to be relaunched, the slice does not yet count
/// as finished.
template <class Body>
QEC_HOST_DEVICE void run_time_slice(const typename Body::arguments& arguments,
                                    control_block* control, uint8_t* scratch) {
    const team block = whole_block();
    time_slice slice{control, (nanoseconds() / slice_nanoseconds + 1) * slice_nanoseconds};
    if (block.rank == 0)
        store_relaxed(control->state, static_cast<uint32_t>(kernel_state::running));
    Body::run(arguments, slice, scratch);
    block.sync();
    if (block.rank == 0 && !slice.will_relaunch) {
        store_relaxed(control->state, static_cast<uint32_t>(kernel_state::between_shifts));
        store_relaxed(control->num_slices, load_relaxed(control->num_slices) + 1);
    }
}

/// The host back end's entry point, which restores the type of the arguments.
template <class Body>
void run_on_host(const void* arguments, control_block* control, uint8_t* scratch) {
    run_time_slice<Body>(*static_cast<const typename Body::arguments*>(arguments), control,
                         scratch);
}

/// Enqueues one time slice of the body's kernel, and returns CUDA's error code. Only nvcc sees the
/// definition, so a .cu file must instantiate it for each body that a .cc file uses.
template <class Body>
int launch_persistent(const launch_request& request);

#ifdef __CUDACC__
/// The kernel's one parameter, which has the arguments and the context of each block.
template <class Body>
struct argument_array {
    typename Body::arguments arguments[Body::max_blocks];
    block_context contexts[Body::max_blocks];
};

/// The kernel, in which each block runs one time slice of one persistent kernel. A block waits only
/// for its own previous slice, and not for the whole previous grid, in which another block may
/// still be busy.
template <class Body>
__global__ void __launch_bounds__(Body::num_threads, 1)
    persistent_entry_point(const __grid_constant__ argument_array<Body> grid) {
    extern __shared__ uint4 shared_scratch[];
    const unsigned index = Body::max_blocks == 1 ? 0 : blockIdx.x;
    const block_context& context = grid.contexts[index];
    const bool orders_slices = threadIdx.x == 0 && context.num_finished_slices != nullptr;
    while (orders_slices &&
           acquire<scope::device>(*context.num_finished_slices) < context.slice_index)
        __nanosleep(100);
    __syncthreads();
#if __CUDA_ARCH__ >= 900
    // The next slice's grid may start now, so that it holds its multiprocessors before this one
    // ends.
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    run_time_slice<Body>(grid.arguments[index], context.control,
                         reinterpret_cast<uint8_t*>(shared_scratch));
    if (orders_slices)
        release(*context.num_finished_slices, context.slice_index + 1);
}

template <class Body>
int launch_persistent(const launch_request& request) {
    const auto kernel = persistent_entry_point<Body>;
    cudaFuncAttributes attributes{};
    if (const cudaError_t status = cudaFuncGetAttributes(&attributes, kernel))
        return status;
    const size_t bytes = request.reserved_bytes > request.scratch_bytes + attributes.sharedSizeBytes
                             ? request.reserved_bytes - attributes.sharedSizeBytes
                             : request.scratch_bytes;
    if (bytes > static_cast<size_t>(attributes.maxDynamicSharedSizeBytes))
        if (const cudaError_t status = cudaFuncSetAttribute(
                kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes)))
            return status;

    argument_array<Body> grid{};
    for (uint32_t index = 0; index < request.num_blocks; ++index) {
        grid.arguments[index] =
            *static_cast<const typename Body::arguments*>(request.arguments[index]);
        grid.contexts[index] = request.contexts[index];
    }
    cudaLaunchAttribute early_start{};
    early_start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early_start.val.programmaticStreamSerializationAllowed = 1;
    const bool starts_early = request.reserved_bytes != 0 && attributes.ptxVersion >= 90;
    const cudaLaunchConfig_t config{request.num_blocks, Body::num_threads, bytes,
                                    request.stream,     &early_start,      starts_early ? 1U : 0U};
    return cudaLaunchKernelEx(&config, kernel, grid);
}
#endif

/// Whether this translation unit can refer to the launch function. The library's own .cc files can,
/// because a .cu file beside them instantiates it.
#if defined(__CUDACC__) || (defined(QEC_WITH_CUDA) && QEC_WITH_CUDA)
constexpr bool can_launch_on_cuda = true;
#else
constexpr bool can_launch_on_cuda = false;
#endif

/// Returns the function pointers for a body. Without `WithCuda`, it runs only on the host back end.
template <class Body, bool WithCuda>
persistent_code make_persistent_code() {
    if constexpr (WithCuda)
        return {persistent_abi_version, run_on_host<Body>, launch_persistent<Body>};
    else
        return {persistent_abi_version, run_on_host<Body>};
}

} // namespace gr::qec::gpu::detail
