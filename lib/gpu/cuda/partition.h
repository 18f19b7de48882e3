// Partitions of a GPU, which are CUDA green contexts. They exist only in a build with CUDA.

#pragma once

#include "gpu/device.h"

struct CUgreenCtx_st;

namespace gr::qec::gpu {

/// A partition consists of whole groups of multiprocessors. This returns the first multiprocessor
/// of each group on the GPU with this index, followed by the total number of multiprocessors.
std::vector<int> cuda_group_bounds(int index);

/// Some of a GPU's multiprocessors, to which the kernels on its streams are confined. Its green
/// context is never made current, so memory, events and kernels stay those of the whole GPU. The
/// context is never destroyed.
class cuda_partition {
public:
    /// Takes the multiprocessors `first` to `last`, inclusive. If they are not whole groups, it
    /// throws a std::invalid_argument that says where the GPU can be split.
    cuda_partition(int index, int first, int last);

    /// Creates a non-blocking stream with this CUDA priority. The caller owns it.
    CUstream_st* make_stream(int priority) const;

private:
    CUgreenCtx_st* d_context = nullptr;
};

} // namespace gr::qec::gpu
