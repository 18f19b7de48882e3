// Implements awaited_graph, which launches a graph and waits for it with low latency. On a GPU, the
// graph's last kernel sets a flag in pinned host memory, and the caller spins on that flag instead
// of asking the driver. The host back end has no queue here, and runs the graph on the calling
// thread.

#include "gpu/awaited_graph.h"

#include "gpu/for_each.h"

#include <gnuradio/qec/gpu/detail/time_slice.h>

namespace gr::qec::gpu {

awaited_graph::awaited_graph(device& owner, const std::function<void(queue&)>& enqueue)
    : d_queue(owner.is_cuda() ? owner.make_queue() : nullptr) {
    auto* flag = reinterpret_cast<uint32_t*>(d_flag.seen_by(owner));
    const auto enqueue_and_flag = [&](queue& on) {
        enqueue(on);
        if (d_queue)
            enqueue_each(on, 1, raise_flag{flag});
    };
    d_graph = graph::capture(owner, enqueue_and_flag, graph::launcher::host);
}

void awaited_graph::run() {
    if (!d_queue) {
        detail::launch_graph(d_graph->handle());
        return;
    }
    // Work that has failed never sets the flag, so after this long the caller waits for the queue
    // instead, which reports the error.
    constexpr uint64_t spin_time_ns = 2'000'000;
    auto& flag = *reinterpret_cast<uint32_t*>(d_flag.host());
    detail::store_relaxed(flag, 0);
    d_graph->launch(*d_queue);
    for (const uint64_t end = detail::nanoseconds() + spin_time_ns; detail::acquire(flag) == 0;)
        if (detail::nanoseconds() > end)
            return d_queue->finish();
}

} // namespace gr::qec::gpu
