#pragma once

// Launches the CUDA kernel of belief matching's first stage, with a thread block for each shot.
// These functions are defined only where `with_cuda` is true.

#include "decode/api/decoder.h"
#include "decode/matching/belief/propagation.h"

namespace gr::qec::decode::matching::belief {

constexpr uint32_t max_threads = 1024;

/// The dimensions and the memory of one launch.
struct propagation_launch {
    uint32_t num_blocks;
    uint32_t num_threads;
    /// Each block's scratch memory is this much shared memory. If it is 0, that is in `scratch`.
    size_t shared_bytes;
    int16_t* scratch;
    /// The result, with a row of the edges' weights for each shot of the batch.
    int32_t* weights;
};

/// Loads the kernel onto the GPU. Returns a launch without memory, which has as many blocks as the
/// GPU holds at once.
propagation_launch plan_launch(gpu::device& gpu, const propagation_view& problem);
void launch_kernel(gpu::queue& queue, const propagation_view& problem,
                   const propagation_launch& launch, const batch& shots);

} // namespace gr::qec::decode::matching::belief
