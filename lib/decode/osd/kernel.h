#pragma once

#include "decode/common/grid.h"
#include "decode/osd/core.h"

namespace gr::qec::decode::osd {

inline constexpr uint32_t most_threads = 1024;

/// A thread block a shot. Elimination has the first claim on the grid's shared memory, and what is
/// not there is in its scratch.
void launch(gpu::queue& queue, const problem_view& problem, const bp::grid& shape,
            const batch& shots);

/// Loads the kernel, and returns how many of these blocks a multiprocessor holds.
size_t load(gpu::device& device, const bp::grid& shape);

} // namespace gr::qec::decode::osd
