// The host's handle to a persistent kernel, which is a kernel that polls for work until it is
// stopped. It runs as a series of launches, called time slices, so that calls such as cudaFree() do
// not hang.

#pragma once

#include "gpu/host_memory.h"
#include "gpu/persistent/kernel_group.h"

namespace gr::qec::gpu {

/// Owns one persistent kernel, on either back end. It can be started again after it has stopped.
/// The destructor stops it, and ignores its error.
class persistent_kernel {
public:
    /// What the kernel needs from the device, and where its errors are reported.
    struct options {
        /// The scratch memory that the kernel gets, which on a GPU is dynamic shared memory.
        size_t scratch_bytes = 0;
        /// Whether the kernel launches graphs. If so, it must itself run in a graph.
        bool launches_graphs = false;
        /// This is called on a background thread if the kernel fails while it runs. It may be
        /// empty.
        error_handler on_error;
        /// If this is not 0, the kernel is a helper that needs this many multiprocessors. A helper
        /// only speeds up other kernels, which can do without it. Its launch function chooses its
        /// own grid.
        size_t helper_processors = 0;
    };

    /// Reserves capacity on the device, but does not start the kernel. Throws std::invalid_argument
    /// if the kernel does not fit, or if its code is missing or was built for another release.
    persistent_kernel(device& owner, const detail::persistent_code& code, options config);
    persistent_kernel(const persistent_kernel&) = delete;
    persistent_kernel& operator=(const persistent_kernel&) = delete;
    ~persistent_kernel();

    /// Returns the kernel's state and counters, for the host to read.
    const detail::control_block& control() const { return *d_entry.control; }
    /// Returns the control block's address for kernels on the device.
    detail::control_block* control_on_device() const { return d_entry.context.control; }

    /// Starts the kernel, unless it is already started. `arguments` points to its `Body::arguments`
    /// in host memory, which must stay valid until it has stopped.
    void start(const void* arguments) { d_group->start(d_entry, arguments); }
    /// Gives other arguments and another size of scratch memory to the time slices that are not yet
    /// queued, without a pause. Throws std::invalid_argument if the device lacks that memory.
    queued_slices replace_arguments(const void* arguments, size_t scratch_bytes);
    /// Asks the kernel to end, and returns without waiting.
    void request_stop() { d_group->request_stop(d_entry); }
    /// Asks the kernel to end and waits for that. Throws the kernel's error if it had one.
    void stop() { d_group->stop(d_entry); }

private:
    device& d_device;
    shared_region d_control{sizeof(detail::control_block)};
    /// On a GPU this is the counter of finished time slices. On the host it is the kernel's
    /// scratch.
    memory d_memory;
    kernel_group::entry d_entry{};
    /// The group that launches the kernel. The device's registry owns it.
    kernel_group* d_group = nullptr;
};

} // namespace gr::qec::gpu
