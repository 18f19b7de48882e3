// The pinned host memory through which a mesh's transfers go.

#pragma once

#include "gpu/device.h"

namespace gr::qec::gpu {

/// A pool of pinned host memory for copies. Regions are reused, because pinning is slow and
/// unpinning waits for the GPU. Any thread may use the pool, and a region may outlive it.
class staging_pool {
public:
    /// If `pinning_device` is the host, the memory is not pinned.
    explicit staging_pool(device& pinning_device);

    /// Returns the host address of at least this many bytes, with any contents. Releasing the
    /// result returns the region to the pool.
    memory allocate(size_t bytes);

private:
    struct free_list;

    device& d_pinning_device;
    const std::shared_ptr<free_list> d_free_list;
};

} // namespace gr::qec::gpu
