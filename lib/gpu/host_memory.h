#pragma once

#include "gpu/device.h"

namespace gr::qec::gpu {

size_t page_bytes();

/// Zeroed host memory in whole pages, so that it can be pinned by itself.
memory allocate_host(size_t bytes);

/// Zeroed host memory that is mapped twice, end to end. `bytes` is a multiple of the page size.
/// Every page is touched, so a process's memory does not grow as a stream first fills the ring.
memory allocate_host_ring(size_t bytes);

} // namespace gr::qec::gpu
