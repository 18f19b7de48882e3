// Loads the small kernels of for_each() ahead of their use.
//
// CUDA would load each at its first launch, and loading waits for all running kernels. A GNU Radio
// block that waited like that behind a long decode could not tell the decode to give up.

#pragma once

#include <gnuradio/qec/api.h>

namespace gr::qec::gpu {

/// Registers a function that loads one kernel. It takes a function because each library links a
/// CUDA runtime of its own, which knows only that library's kernels. It is called while a library
/// is being loaded, and returns true so that it can initialise a constant.
QEC_API bool register_small_kernel(void (*load)());

/// Loads all registered kernels on the calling thread's current GPU.
void load_small_kernels();

} // namespace gr::qec::gpu
