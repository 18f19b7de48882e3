#pragma once

#include <gnuradio/qec/gpu/detail/shift.h>
#include <gnuradio/qec/gpu/device.h>

// Device code does not link across shared libraries, so each module compiles its resident kernels
// from these templates. A Body has `arguments`, `num_threads`, `most_blocks` and
// run(arguments, shift, scratch).

namespace gr::qec::gpu::detail {

/// Raise this with any change to what the library shares with the kernels of other modules.
constexpr uint32_t resident_layout = 2;

constexpr uint32_t most_resident_kernels = 32;

/// One resident kernel's place in a shift's grid.
struct block_context {
    control_block* control;
    /// Device memory that counts its shifts. Null if its stream keeps them apart.
    uint64_t* num_finished_slices;
    /// How many come before this one.
    uint64_t slice_index;
};

struct launch_request {
    CUstream_st* stream;
    uint32_t num_blocks;
    /// For each block.
    const void* const* arguments;
    const block_context* contexts;
    size_t scratch_bytes;
    /// If not 0, a block's most shared memory. Each takes it all, and so a multiprocessor, and does
    /// so while the last shift still runs.
    size_t reserved_bytes;
};

struct resident_code {
    uint32_t abi_version = 0;
    void (*run_on_host)(const void* arguments, control_block* control, uint8_t* scratch) = nullptr;
    /// Returns CUDA's error code. Null if nvcc did not compile the code.
    int (*launch)(const launch_request& request) = nullptr;
};

template <class Body>
QEC_HOST_DEVICE void run_time_slice(const typename Body::arguments& arguments,
                                    control_block* control, uint8_t* scratch) {
    const team block = whole_block();
    shift slice{control, (nanoseconds() / shift_nanoseconds + 1) * shift_nanoseconds};
    if (block.rank == 0)
        store_relaxed(control->state, static_cast<uint32_t>(kernel_state::running));
    Body::run(arguments, slice, scratch);
    block.sync();
    if (block.rank == 0 && !slice.goes_on) {
        store_relaxed(control->state, static_cast<uint32_t>(kernel_state::between_shifts));
        store_relaxed(control->num_shifts, load_relaxed(control->num_shifts) + 1);
    }
}

template <class Body>
void run_on_host(const void* arguments, control_block* control, uint8_t* scratch) {
    run_time_slice<Body>(*static_cast<const typename Body::arguments*>(arguments), control,
                         scratch);
}

template <class Body>
int launch_resident(const launch_request& request);

#ifdef __CUDACC__
template <class Body>
struct argument_array {
    typename Body::arguments arguments[Body::most_blocks];
    block_context contexts[Body::most_blocks];
};

/// A block waits for its own last shift and not for the whole grid's, in which another may be busy.
template <class Body>
__global__ void __launch_bounds__(Body::num_threads, 1)
    persistent_entry_point(const __grid_constant__ argument_array<Body> grid) {
    extern __shared__ uint4 shared_scratch[];
    const unsigned index = Body::most_blocks == 1 ? 0 : blockIdx.x;
    const block_context& context = grid.contexts[index];
    const bool orders_slices = threadIdx.x == 0 && context.num_finished_slices != nullptr;
    while (orders_slices &&
           acquire<scope::device>(*context.num_finished_slices) < context.slice_index)
        __nanosleep(100);
    __syncthreads();
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    run_time_slice<Body>(grid.arguments[index], context.control,
                         reinterpret_cast<uint8_t*>(shared_scratch));
    if (orders_slices)
        release(*context.num_finished_slices, context.slice_index + 1);
}

template <class Body>
int launch_resident(const launch_request& request) {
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

/// Whether this file can refer to launch_resident(). Ours find it in a .cu file beside them.
#if defined(__CUDACC__) || (defined(QEC_WITH_CUDA) && QEC_WITH_CUDA)
constexpr bool reaches_cuda = true;
#else
constexpr bool reaches_cuda = false;
#endif

template <class Body, bool WithCuda>
resident_code code_of() {
    if constexpr (WithCuda)
        return {resident_layout, run_on_host<Body>, launch_resident<Body>};
    else
        return {resident_layout, run_on_host<Body>};
}

} // namespace gr::qec::gpu::detail
