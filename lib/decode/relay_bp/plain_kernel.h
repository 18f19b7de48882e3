#pragma once

#include "decode/relay_bp/grid.h"
#include "decode/relay_bp/plain_core.h"

namespace gr::qec::decode::relay {

inline constexpr uint32_t most_plain_threads = 1024;

/// A thread block a shot. Its messages are in shared memory if the grid has any, else in scratch.
void launch_plain(gpu::queue& queue, const plain_view& graph, const grid& shape,
                  const batch& shots);

/// Loads the kernel, and returns how many of these blocks a multiprocessor holds.
size_t load_plain(gpu::device& device, const grid& shape);

} // namespace gr::qec::decode::relay
