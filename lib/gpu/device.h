#pragma once

#include <gnuradio/qec/gpu/device.h>

#include <vector>

namespace gr::qec::gpu {

/// What this process holds of the host's memory, or all processes of a GPU's.
QEC_API size_t memory_in_use(device& owner);

/// Whether the device's kernels can read this address.
bool reaches(device& owner, const void* address);

/// A queue that shares its stream with no other, and whose kernels go before those of the pool.
std::unique_ptr<queue> make_private_queue(device& owner);

QEC_API device& host_device();

struct cuda_availability {
    int count = 0;
    std::string why_none;
};
QEC_API const cuda_availability& cuda_devices();

} // namespace gr::qec::gpu
