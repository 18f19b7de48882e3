// The owner of a routing table in device memory. That is the hash table in which a dispatcher finds
// the route of a call, which says who serves it, and in which persistent kernels find each other by
// name. Dispatchers and the public ring::routing_table are both built on it.

#pragma once

#include "gpu/arena.h"
#include "gpu/persistent/kernel.h"
#include "ring/dispatch/table_layout.h"

#include <gnuradio/qec/ring/mailbox.h>

namespace gr::qec::ring::detail {

/// A routing table on a device. It holds a ring's routes, named kernels with their message queues,
/// or both.
class device_table {
public:
    /// Uploads the table, and prepares the kernels without starting them. `on_error`, which may be
    /// null, is told if a kernel fails. Throws std::invalid_argument for an empty table, a bad name
    /// or queue size, or routes that conflict.
    device_table(gpu::device& device, const std::vector<named_kernel>& kernels,
                 const std::vector<named_route>& routes, const gpu::error_handler& on_error);

    /// Returns the view through which code on the device reads the table.
    const table_view& view() const { return d_view; }

    /// Starts all kernels.
    void start();
    /// Stops all kernels, and waits for them. If one has failed, this throws its error.
    void stop();
    /// Returns the kernel of that name, or throws std::invalid_argument.
    gpu::persistent_kernel& kernel(const std::string& name) const;

private:
    gpu::arena d_memory;
    table_view d_view{};
    /// The three vectors have one entry for each kernel, in the table's order.
    std::vector<std::string> d_names;
    std::vector<kernel_arguments> d_arguments;
    std::vector<std::unique_ptr<gpu::persistent_kernel>> d_kernels;
};

/// Returns the kernels' names, in order.
std::vector<std::string> names_of(const std::vector<named_kernel>& kernels);

} // namespace gr::qec::ring::detail
