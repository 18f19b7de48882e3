#pragma once

#include <gnuradio/qec/ring/routing_table.h>

#include <variant>

namespace gr::qec::ring {

/// Runs on a host dispatcher's thread. If it throws, the call gets `internal_error` and the
/// flowgraph ends with that error.
using host_function = std::function<void(call&)>;

/// Runs in a device dispatcher's kernel. device_functions::bind() makes one; its fields are not
/// public. All of a dispatcher's must be of one set.
struct device_function {
    gpu::detail::resident_code loop;
    gpu::detail::resident_code scheduler;
    uint32_t index;
    std::vector<uint8_t> object;
    size_t shared_bytes = 0;
    /// Records the graph that finishes the calls to which it gives detail::deferred.
    std::function<void(gpu::queue&, call*)> sequel;
};

/// Runs as a graph, which a host dispatcher launches and a device dispatcher fires.
struct graph_function {
    /// Called once for each worker. What it enqueues is recorded, and then runs for each of that
    /// worker's calls. The call is at an address of the queue's device.
    std::function<void(gpu::queue&, call*)> capture;
    /// On a host dispatcher, calls with different keys run side by side on this many.
    unsigned num_workers = 1;
};

/// Runs in a resident kernel beside a device dispatcher, which gets the call as a message.
struct kernel_function {
    /// The name of that kernel.
    std::string receiver;
    /// Joins the dispatcher's routing table. Another handler may bring the receiver.
    std::vector<named_kernel> kernels;
    /// Calls with different keys that may be unfinished at once.
    unsigned num_workers = 1;
};

using action = std::variant<host_function, device_function, graph_function, kernel_function>;

/// The dispatcher that a handler is to serve.
struct site {
    gpu::device& device;
    bool is_host_dispatcher;
    /// For the memory that the action uses: what is put here is kept until the dispatcher stops.
    std::vector<gpu::memory>& kept;
};

/// Says how a function runs. Called as each run starts, and may throw to refuse the site.
using handler = std::function<action(const site&)>;

} // namespace gr::qec::ring
