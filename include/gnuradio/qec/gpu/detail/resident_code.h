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
struct seat {
    control_block* control;
    /// Device memory that counts its shifts. Null if its stream keeps them apart.
    uint64_t* turn;
    /// How many come before this one.
    uint64_t ticket;
};

struct launch_request {
    CUstream_st* stream;
    uint32_t num_blocks;
    /// For each block.
    const void* const* arguments;
    const seat* seats;
    size_t scratch_bytes;
    /// If not 0, a block's most shared memory. Each takes it all, and so a multiprocessor, and does
    /// so while the last shift still runs.
    size_t reserved_bytes;
};

struct resident_code {
    uint32_t layout = 0;
    void (*run_on_host)(const void* arguments, control_block* control, uint8_t* scratch) = nullptr;
    /// Returns CUDA's error code. Null if nvcc did not compile the code.
    int (*launch)(const launch_request& request) = nullptr;
};

template <class Body>
QEC_HOST_DEVICE void run_shift(const typename Body::arguments& arguments, control_block* control,
                               uint8_t* scratch) {
    const team block = whole_block();
    shift now{control, (nanoseconds() / shift_nanoseconds + 1) * shift_nanoseconds};
    if (block.rank == 0)
        store_relaxed(control->state, static_cast<uint32_t>(kernel_state::running));
    Body::run(arguments, now, scratch);
    block.sync();
    if (block.rank == 0 && !now.goes_on) {
        store_relaxed(control->state, static_cast<uint32_t>(kernel_state::between_shifts));
        store_relaxed(control->num_shifts, load_relaxed(control->num_shifts) + 1);
    }
}

template <class Body>
void run_on_host(const void* arguments, control_block* control, uint8_t* scratch) {
    run_shift<Body>(*static_cast<const typename Body::arguments*>(arguments), control, scratch);
}

template <class Body>
int launch_resident(const launch_request& request);

#ifdef __CUDACC__
template <class Body>
struct roster {
    typename Body::arguments arguments[Body::most_blocks];
    seat seats[Body::most_blocks];
};

/// A block waits for its own last shift and not for the whole grid's, in which another may be busy.
template <class Body>
__global__ void __launch_bounds__(Body::num_threads, 1)
    resident_kernel(const __grid_constant__ roster<Body> all) {
    extern __shared__ uint4 resident_scratch[];
    const unsigned index = Body::most_blocks == 1 ? 0 : blockIdx.x;
    const seat& own = all.seats[index];
    const bool takes_turns = threadIdx.x == 0 && own.turn != nullptr;
    while (takes_turns && acquire<scope::device>(*own.turn) < own.ticket)
        __nanosleep(100);
    __syncthreads();
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    run_shift<Body>(all.arguments[index], own.control,
                    reinterpret_cast<uint8_t*>(resident_scratch));
    if (takes_turns)
        release(*own.turn, own.ticket + 1);
}

template <class Body>
int launch_resident(const launch_request& request) {
    const auto kernel = resident_kernel<Body>;
    cudaFuncAttributes has{};
    if (const cudaError_t status = cudaFuncGetAttributes(&has, kernel))
        return status;
    const size_t bytes = request.reserved_bytes > request.scratch_bytes + has.sharedSizeBytes
                             ? request.reserved_bytes - has.sharedSizeBytes
                             : request.scratch_bytes;
    if (bytes > static_cast<size_t>(has.maxDynamicSharedSizeBytes))
        if (const cudaError_t status = cudaFuncSetAttribute(
                kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes)))
            return status;

    roster<Body> all{};
    for (uint32_t index = 0; index < request.num_blocks; ++index) {
        all.arguments[index] =
            *static_cast<const typename Body::arguments*>(request.arguments[index]);
        all.seats[index] = request.seats[index];
    }
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const bool starts_early = request.reserved_bytes != 0 && has.ptxVersion >= 90;
    const cudaLaunchConfig_t config{
        request.num_blocks,    Body::num_threads, bytes, request.stream, &early,
        starts_early ? 1U : 0U};
    return cudaLaunchKernelEx(&config, kernel, all);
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
