// Host memory that a GPU can pin. The allocating functions throw std::system_error when memory runs
// out.

#pragma once

#include "gpu/device.h"

namespace gr::qec::gpu {

/// Returns the size of the host's memory pages.
QEC_API size_t page_bytes();

/// Allocates zeroed host memory in whole pages, so that it can be pinned by itself.
QEC_API memory allocate_host(size_t bytes);

/// Allocates zeroed host memory that is mapped twice, end to end. `bytes` must be a multiple of the
/// page size. Every page is touched, so the process's memory does not grow as a stream first fills
/// the ring buffer.
memory allocate_host_ring(size_t bytes);

/// Returns whether this process may read the byte at the address.
bool is_readable(const void* address);

/// Host memory that both the host and kernels access. It is pinned when a GPU first asks for its
/// address. Copies of the object share the memory.
class QEC_API shared_region {
public:
    /// Allocates zeroed memory.
    explicit shared_region(size_t bytes) : shared_region(allocate_host(bytes), bytes) {}
    /// Adopts existing memory, which must lie in whole pages of its own.
    shared_region(memory host, size_t bytes) : d_host(std::move(host)), d_bytes(bytes) {}

    /// Returns the address for host code.
    uint8_t* host() const { return d_host.get(); }
    /// Returns the address for the device's kernels, and pins the memory if it needs that. The call
    /// that pins must not race with another.
    uint8_t* seen_by(device& reader);

private:
    memory d_host;
    size_t d_bytes;
    /// The address on GPUs, which keeps the memory pinned. It is null until a GPU asks.
    memory d_pinned;
};

} // namespace gr::qec::gpu
