#pragma once

#include "gpu/device.h"

namespace gr::qec::gpu {

/// Pinned memory for copies, which is used again since pinning is slow and unpinning waits for the
/// GPU. What it hands out may outlive it.
class staging_pool {
public:
    explicit staging_pool(device& pinning_device);

    memory allocate(size_t bytes);

private:
    struct free_list;

    device& d_pinning_device;
    const std::shared_ptr<free_list> d_free_list;
};

} // namespace gr::qec::gpu
