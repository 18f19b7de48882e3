// Implements what the two back ends have in common: waits for events, the default virtual functions
// that refuse what a back end cannot do, and the free functions that choose between CUDA and the
// host.

#include "gpu/device.h"

#include "gpu/cuda/device.h"
#include "gpu/host_memory.h"
#include "util/portable.h"

#include <fstream>
#include <stdexcept>

namespace gr::qec::gpu {

bool event::wait_for(std::chrono::microseconds limit) {
    if (!seen_finished() && finishes_within(limit))
        d_finished.store(true, std::memory_order_release);
    return seen_finished();
}

void event::wait() {
    while (!wait_for(std::chrono::seconds(1))) {
    }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the override keeps the task
void queue::run(std::function<void()> /*task*/) {
    throw std::logic_error("a queue on " + owner().name() + " cannot run a host task");
}

CUstream_st* queue::stream() {
    throw std::logic_error("a queue on " + owner().name() + " has no CUDA stream");
}

std::unique_ptr<queue> device::wrap_stream(CUstream_st* /*stream*/) {
    throw std::invalid_argument("device '" + name() + "' has no CUDA streams");
}

size_t memory_in_use(device& owner) {
    if constexpr (util::with_cuda)
        if (owner.is_cuda())
            return cuda_memory_in_use(owner);
    // The first two numbers of this file are the process's virtual and resident sizes, in pages.
    size_t mapped_pages = 0;
    size_t resident_pages = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
    return resident_pages * page_bytes();
}

bool can_access(device& owner, const void* address) {
    if constexpr (util::with_cuda)
        if (owner.is_cuda())
            return cuda_can_access(owner, address);
    return is_readable(address);
}

/// Returns a queue that shares its stream with no other.
std::unique_ptr<queue> make_private_queue(device& owner) {
    if constexpr (util::with_cuda)
        if (owner.is_cuda())
            return make_private_cuda_queue(owner);
    return owner.make_queue();
}

const cuda_availability& cuda_devices() {
    static const cuda_availability availability = [] {
        if constexpr (util::with_cuda)
            return count_cuda_devices();
        else
            return cuda_availability{0, "gr-qec was built without CUDA"};
    }();
    return availability;
}

} // namespace gr::qec::gpu
