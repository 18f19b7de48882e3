#pragma once

#include "gpu/device.h"

namespace gr::qec::gpu {

QEC_API size_t page_bytes();

/// Zeroed host memory in whole pages, so that it can be pinned by itself.
QEC_API memory allocate_host(size_t bytes);

/// Zeroed host memory that is mapped twice, end to end. `bytes` is a multiple of the page size.
/// Every page is touched, so a process's memory does not grow as a stream first fills the ring.
memory allocate_host_ring(size_t bytes);

/// Whether this process may read the byte.
bool is_readable(const void* address);

/// Host memory, pinned when a GPU first asks for it.
class QEC_API shared_region {
public:
    explicit shared_region(size_t bytes) : shared_region(allocate_host(bytes), bytes) {}
    shared_region(memory host, size_t bytes) : d_host(std::move(host)), d_bytes(bytes) {}

    uint8_t* host() const { return d_host.get(); }
    uint8_t* seen_by(device& reader);

private:
    memory d_host;
    size_t d_bytes;
    memory d_pinned;
};

} // namespace gr::qec::gpu
