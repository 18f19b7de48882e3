#pragma once

#include <gnuradio/qec/api.h>

// The kernels of for_each(). CUDA would load each at its first launch, which waits for all running
// kernels. A block that waited so behind a long decode could not tell that decode to give up.

namespace gr::qec::gpu {

/// Notes the function that loads a kernel. Each library links a CUDA runtime of its own, which
/// knows only that library's kernels. It is called while a library is loaded, and returns true so
/// that it can initialise a constant.
QEC_API bool register_small_kernel(void (*load)());

/// Loads all that are listed on the current GPU.
void load_small_kernels();

} // namespace gr::qec::gpu
