// Keeps the list of functions that load the kernels of for_each(), so that a GPU can load them all
// before any kernel runs on it.

#include "gpu/cuda/small_kernels.h"

#include <vector>

namespace gr::qec::gpu {
namespace {

/// Returns the list. It is a local static, because static initialisers in other files add to it.
std::vector<void (*)()>& small_kernel_loaders() {
    static std::vector<void (*)()> loaders;
    return loaders;
}

} // namespace

bool register_small_kernel(void (*load)()) {
    small_kernel_loaders().push_back(load);
    return true;
}

void load_small_kernels() {
    for (const auto load : small_kernel_loaders())
        load();
}

} // namespace gr::qec::gpu
