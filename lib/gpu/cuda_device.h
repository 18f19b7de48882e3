#pragma once

#include "gpu/device.h"

// The CUDA back end. These exist only where `with_cuda` is true.

namespace gr::qec::gpu {

cuda_census count_cuda_devices();
device& cuda_device(int index);
size_t cuda_memory_in_use(device& gpu);
std::unique_ptr<queue> make_private_cuda_queue(device& gpu);
bool cuda_reaches(device& gpu, const void* address);
/// As check(), for files that do not include CUDA.
void check_cuda(int status, std::string_view doing);

} // namespace gr::qec::gpu
