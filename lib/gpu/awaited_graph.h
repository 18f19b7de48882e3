// A graph that the caller launches and then waits for, on the paths where latency matters.

#pragma once

#include "gpu/graph.h"
#include "gpu/host_memory.h"

namespace gr::qec::gpu {

/// Captured work that one thread at a time runs and waits for, with as little delay as the device
/// allows. On the host back end it runs on the caller's thread.
class awaited_graph {
public:
    /// Captures the work that `enqueue` puts on the queue that it is given. None of it runs yet.
    awaited_graph(device& owner, const std::function<void(queue&)>& enqueue);

    /// Runs the work and waits for its end. Throws the work's error, if it had one.
    void run();

private:
    /// A word that the graph's last kernel sets to 1. Only a GPU uses it.
    shared_region d_flag{sizeof(uint32_t)};
    std::unique_ptr<graph> d_graph;
    /// The queue on which the graph is launched. It is null on the host back end.
    std::unique_ptr<queue> d_queue;
};

} // namespace gr::qec::gpu
