#pragma once

#include <gnuradio/qec/gpu/device.h>

namespace gr::qec::test {

/// Launches blocks that each take a multiprocessor, and that must all run at once.
void enqueue_cooperative_grid(gpu::queue& on, unsigned num_blocks);

} // namespace gr::qec::test
