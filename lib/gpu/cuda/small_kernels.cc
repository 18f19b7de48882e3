#include "gpu/cuda/small_kernels.h"

#include <vector>

namespace gr::qec::gpu {
namespace {

std::vector<void (*)()>& small_kernels() {
    static std::vector<void (*)()> all;
    return all;
}

} // namespace

bool list_small_kernel(void (*load)()) {
    small_kernels().push_back(load);
    return true;
}

void load_small_kernels() {
    for (const auto load : small_kernels())
        load();
}

} // namespace gr::qec::gpu
