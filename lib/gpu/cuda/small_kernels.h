#pragma once

// The kernels of for_each(). CUDA would load each at its first launch, which waits for all running
// kernels. A block that waited so behind a long decode could not tell that decode to give up.

namespace gr::qec::gpu {

/// Called while the library is loaded. Returns true, to initialise a constant with.
bool list_small_kernel(const void* kernel);

/// Loads all that are listed on the current GPU.
void load_small_kernels();

} // namespace gr::qec::gpu
