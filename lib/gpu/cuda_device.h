#pragma once

#include "gpu/device.h"

// The CUDA back end. These exist only where `with_cuda` is true.

namespace gr::qec::gpu {

cuda_census count_cuda_devices();
device& cuda_device(int index);

} // namespace gr::qec::gpu
