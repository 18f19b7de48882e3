#pragma once

// Launches the GPU kernel of ordered-statistics decoding.

#include "decode/common/grid.h"
#include "decode/osd/decoder.h"

namespace gr::qec::decode::osd {

/// The largest thread block that the kernel is launched with.
inline constexpr uint32_t max_threads = 1024;

/// Launches a grid whose thread blocks each decode one shot at a time. A block's arrays are in its
/// shared memory if the grid has any, and otherwise in its scratch memory.
void launch(gpu::queue& queue, const problem_view& problem, const grid& config, const batch& shots);

/// Loads the kernel, and returns how many of these blocks a multiprocessor holds.
size_t load(gpu::device& device, const problem_view& problem, const grid& config);

} // namespace gr::qec::decode::osd
