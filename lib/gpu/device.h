// The library's private additions to the public device interface.

#pragma once

#include <gnuradio/qec/gpu/device.h>

#include <vector>

namespace gr::qec::gpu {

/// Returns the bytes in use. For the host, that is this process's resident memory. For a GPU, it is
/// the memory that all processes hold on it.
QEC_API size_t memory_in_use(device& owner);

/// Returns whether the device's kernels can read memory at this very address.
bool can_access(device& owner, const void* address);

/// Returns a queue that shares its stream with no other. On a GPU the stream has the highest
/// priority, so its kernels go before those of ordinary queues.
std::unique_ptr<queue> make_private_queue(device& owner);

/// Returns the one device of the host back end.
QEC_API device& host_device();

/// The number of GPUs that this process can use.
struct cuda_availability {
    int count = 0;
    /// If `count` is 0, the reason, for an error message. Otherwise it is empty.
    std::string why_none;
};
/// Looks for GPUs on the first call, and returns the same answer ever after.
QEC_API const cuda_availability& cuda_devices();

} // namespace gr::qec::gpu
