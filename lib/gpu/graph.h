#pragma once

#include "gpu/device.h"

#include <gnuradio/qec/gpu/detail/atomics.h>

namespace gr::qec::gpu {

/// Work that was recorded once, to be run many times.
class graph {
public:
    enum class launcher { host, device };

    /// Records what `enqueue` puts on the queue that it is given. Throws std::invalid_argument for
    /// work that could never start beside resident kernels.
    static std::unique_ptr<graph> capture(device& owner, const std::function<void(queue&)>& enqueue,
                                          launcher launched_by);
    virtual ~graph() = default;

    virtual void launch(queue& on) = 0;
    /// For detail::fire().
    virtual void* handle() = 0;
};

std::unique_ptr<graph> capture_cuda_graph(device& gpu, const std::function<void(queue&)>& enqueue,
                                          graph::launcher launched_by);

/// For enqueue_each(): sets a word to 1, for a poller that then sees all earlier work.
struct raise_flag {
    uint32_t* word;

    QEC_HOST_DEVICE void operator()(size_t /*index*/) const { detail::release(*word, 1); }
};

} // namespace gr::qec::gpu
