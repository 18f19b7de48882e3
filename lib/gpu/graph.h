// Graphs for both back ends: work that is captured once and launched many times.

#pragma once

#include "gpu/device.h"

#include <gnuradio/qec/gpu/detail/atomics.h>

namespace gr::qec::gpu {

/// A CUDA graph, or on the host back end a list of tasks.
class graph {
public:
    /// Says who will launch the graph. One that a kernel launches must be instantiated for that.
    enum class launcher { host, device };

    /// Captures the work that `enqueue` puts on the queue that it is given, without running it.
    /// Throws std::invalid_argument for a cooperative grid that could never start beside persistent
    /// kernels.
    static std::unique_ptr<graph> capture(device& owner, const std::function<void(queue&)>& enqueue,
                                          launcher launched_by);
    virtual ~graph() = default;

    /// Enqueues one run of the graph.
    virtual void launch(queue& on) = 0;
    /// Returns the handle that detail::launch_graph() takes. It is valid as long as the graph.
    virtual void* handle() = 0;
};

/// The CUDA back end's graph::capture(). It exists only in a build with CUDA.
std::unique_ptr<graph> capture_cuda_graph(device& gpu, const std::function<void(queue&)>& enqueue,
                                          graph::launcher launched_by);

/// A body for enqueue_each() that sets a word to 1. A poller that reads the 1 with acquire ordering
/// also sees the results of the queue's earlier work.
struct raise_flag {
    uint32_t* word;

    QEC_HOST_DEVICE void operator()(size_t /*index*/) const { detail::release(*word, 1); }
};

} // namespace gr::qec::gpu
