#pragma once

#include "decode/bp/ensemble.h"
#include "decode/common/grid.h"
#include "decode/bp/reference/decoder.h"
#include "decode/common/teams.h"

namespace gr::qec::decode::bp {

inline constexpr uint32_t most_plain_threads = 1024;

struct plain_core {
    static constexpr unsigned num_threads = 512;
    plain_view graph;
    grid shape;
    race chains;

    size_t shared_bytes() const { return shape.shared_bytes; }

    QEC_HOST_DEVICE void operator()(const batch& one_shot, gpu::team block) const {
        chains.run(one_shot, block, [this](const batch& own) { decode(own); });
    }

    QEC_HOST_DEVICE void decode(const batch& one_shot) const {
#ifdef __CUDA_ARCH__
        extern __shared__ __align__(16) uint32_t on_chip[];
        __shared__ unsigned long long total;
        decode_plain(thread_block{&total}, graph, shape.shared_bytes > 0 ? on_chip : shape.scratch,
                     one_shot, 0);
#else
        decode_plain(one_thread{}, graph, shape.scratch, one_shot, 0);
#endif
    }
};

/// A thread block a shot. Its messages are in shared memory if the grid has any, else in scratch.
void launch_plain(gpu::queue& queue, const plain_view& graph, const grid& shape,
                  const batch& shots);

/// Loads the kernel, and returns how many of these blocks a multiprocessor holds.
size_t load_plain(gpu::device& device, const grid& shape);

} // namespace gr::qec::decode::bp
