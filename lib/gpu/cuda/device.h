#pragma once

#include "gpu/device.h"

#include <optional>

// The CUDA back end. These exist only where `with_cuda` is true.

namespace gr::qec::gpu {

cuda_availability count_cuda_devices();

/// Of a GPU's multiprocessors. All, by default.
struct processor_range {
    int first = 0;
    std::optional<int> last;
};

/// Throws std::invalid_argument if the GPU cannot be split there.
device& cuda_device(int index, const processor_range& processors);
size_t cuda_memory_in_use(device& gpu);
std::unique_ptr<queue> make_private_cuda_queue(device& gpu);
bool cuda_can_access(device& gpu, const void* address);
/// As check(), for files that do not include CUDA.
void check_cuda(int status, std::string_view doing);

} // namespace gr::qec::gpu
