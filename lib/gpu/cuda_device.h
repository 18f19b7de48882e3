#pragma once

#include "gpu/device.h"

// The CUDA back end. These exist only where `with_cuda` is true.

namespace gr::qec::gpu {

cuda_census count_cuda_devices();
device& cuda_device(int index);
size_t cuda_memory_in_use(device& gpu);

} // namespace gr::qec::gpu
