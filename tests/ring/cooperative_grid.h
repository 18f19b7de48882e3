// A cooperative launch, for testing how such a grid runs beside persistent kernels.

#pragma once

#include <gnuradio/qec/gpu/device.h>

namespace gr::qec::test {

/// Enqueues `num_blocks` thread blocks that each take a whole SM, and that must all run at once.
void enqueue_cooperative_grid(gpu::queue& on, unsigned num_blocks);

} // namespace gr::qec::test
