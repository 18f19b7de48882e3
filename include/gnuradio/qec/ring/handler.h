/*!
 * \file
 * \brief Handlers, which tell a dispatcher what code to run for the calls of one function.
 */

#pragma once

#include <gnuradio/qec/ring/routing_table.h>

#include <variant>

namespace gr::qec::ring {

/*!
 * \brief A function that runs on a host dispatcher's thread.
 *
 * If it throws, the call gets `status::internal_error`, and the flowgraph ends with that error.
 */
using host_function = std::function<void(call&)>;

/*!
 * \brief A function that runs inside a device dispatcher's persistent kernel.
 *
 * device_functions::bind() makes one, and its fields are not public. All device functions of one
 * dispatcher must come from the same set.
 */
struct device_function {
    /// The dispatcher's kernel, compiled around the function's set.
    gpu::detail::persistent_code loop;
    /// The variant of that kernel that can also launch CUDA graphs.
    gpu::detail::persistent_code scheduler;
    /// The function's position in its set.
    uint32_t index;
    /// The bytes of the function object.
    std::vector<uint8_t> object;
    /// The bytes that the function needs at the start of the thread block's shared memory.
    size_t shared_bytes = 0;
    /// If set, this enqueues the work that finishes a call to which the function gave the status
    /// detail::deferred. The work is captured once, as a CUDA graph.
    std::function<void(gpu::queue&, call*)> sequel;
};

/*!
 * \brief A function that runs as a CUDA graph.
 *
 * A host dispatcher launches the graph from its thread, and a device dispatcher from its kernel.
 */
struct graph_function {
    /// This is invoked once for each worker. What it enqueues is captured as a graph, which then
    /// runs for each of that worker's calls. The `call` pointer is an address on the queue's
    /// device.
    std::function<void(gpu::queue&, call*)> capture;
    /// The number of calls with different keys that a host dispatcher runs side by side. A device
    /// dispatcher runs one graph at a time.
    unsigned num_workers = 1;
};

/*!
 * \brief A function that runs in a persistent kernel of its own, beside a device dispatcher.
 *
 * That kernel gets each call as a message. See mailbox.h.
 */
struct kernel_function {
    /// The name of the kernel that gets the calls.
    std::string receiver;
    /// The kernels to add to the dispatcher's routing table. They need not include the receiver, if
    /// another handler of the dispatcher adds it.
    std::vector<named_kernel> kernels;
    /// The number of calls with different keys that may be unfinished at once.
    unsigned num_workers = 1;
};

/// \brief The code that a dispatcher runs for each call of a function, in one of four forms.
using action = std::variant<host_function, device_function, graph_function, kernel_function>;

/// \brief The dispatcher context, which describes the dispatcher that a handler is to serve.
struct site {
    /// The device on which the dispatcher's kernels and graphs run.
    gpu::device& device;
    /// Whether the dispatcher is a host thread. Otherwise it is a persistent kernel.
    bool is_host_dispatcher;
    /// The handler adds the memory that its action uses here, where it is kept until the dispatcher
    /// stops.
    std::vector<gpu::memory>& kept;
};

/*!
 * \brief Chooses the action that serves a function on a given dispatcher.
 *
 * It is invoked at the start of each run, and may throw to refuse the dispatcher.
 */
using handler = std::function<action(const site&)>;

} // namespace gr::qec::ring
