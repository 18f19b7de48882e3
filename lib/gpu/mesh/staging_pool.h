#pragma once

#include "gpu/device.h"

namespace gr::qec::gpu {

/// Pinned memory for copies, which is used again since pinning is slow and unpinning waits for the
/// GPU. What it hands out may outlive it.
class staging_pool {
public:
    explicit staging_pool(device& pinner);

    memory take(size_t bytes);

private:
    struct shelf;

    device& d_pinner;
    const std::shared_ptr<shelf> d_shelf;
};

} // namespace gr::qec::gpu
