#include "gpu/cuda/small_kernels.h"

#include <vector>

namespace gr::qec::gpu {
namespace {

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
