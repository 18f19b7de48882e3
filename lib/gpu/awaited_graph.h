#pragma once

#include "gpu/graph.h"
#include "gpu/host_memory.h"

namespace gr::qec::gpu {

/// Work that one thread at a time runs and waits for, with as little delay as the device allows. On
/// the host back end it runs on the caller's thread.
class awaited_graph {
public:
    awaited_graph(device& owner, const std::function<void(queue&)>& enqueue);

    /// Throws the work's error.
    void run();

private:
    shared_region d_flag{sizeof(uint32_t)};
    std::unique_ptr<graph> d_graph;
    /// Null on the host back end.
    std::unique_ptr<queue> d_queue;
};

} // namespace gr::qec::gpu
