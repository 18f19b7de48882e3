#pragma once

#include "gpu/device.h"

struct CUgreenCtx_st;

namespace gr::qec::gpu {

/// Where the groups begin that partitions are made of, and where the last ends.
std::vector<int> cuda_group_bounds(int index);

/// Some of a GPU's multiprocessors, to which the kernels on its streams are confined. It is never
/// made current, so memory, events and kernels stay those of the whole GPU.
class cuda_partition {
public:
    /// Throws std::invalid_argument, saying where the GPU can be split, if it cannot be there.
    cuda_partition(int index, int first, int last);

    CUstream_st* make_stream(int priority) const;

private:
    CUgreenCtx_st* d_context = nullptr;
};

} // namespace gr::qec::gpu
