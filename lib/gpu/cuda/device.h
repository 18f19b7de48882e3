// The CUDA back end's entry points, for files that do not include CUDA's headers. They are defined
// only in a build with CUDA, so call them under `if constexpr (util::with_cuda)`.

#pragma once

#include "gpu/device.h"

#include <optional>

namespace gr::qec::gpu {

/// Asks the driver for the number of GPUs. First it sets CUDA_DEVICE_MAX_CONNECTIONS to 32, unless
/// that is already set.
cuda_availability count_cuda_devices();

/// An inclusive range of a GPU's multiprocessors. Without `last` it runs to the GPU's end, so by
/// default it is the whole GPU.
struct processor_range {
    int first = 0;
    std::optional<int> last;
};

/// Returns the GPU with this index, or a partition of it. The same range always gives the same
/// object. Throws std::invalid_argument if the GPU cannot be split at the range's ends.
device& cuda_device(int index, const processor_range& processors);
/// Returns the bytes that all processes together hold on the GPU.
size_t cuda_memory_in_use(device& gpu);
/// Returns a queue with a stream of its own, which has the highest priority.
std::unique_ptr<queue> make_private_cuda_queue(device& gpu);
/// Returns whether the GPU's kernels can read memory at this very address.
bool cuda_can_access(device& gpu, const void* address);
/// Throws std::runtime_error unless `status` is cudaSuccess. `doing` completes the message "CUDA
/// error while ...".
void check_cuda(int status, std::string_view doing);

} // namespace gr::qec::gpu
