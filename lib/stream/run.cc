#include "stream/graph_state.h"

#include <gnuradio/qec/stream/run.h>

#include <future>

namespace gr::qec {

void run(const top_block_sptr& flowgraph) {
    flowgraph->start();
    wait(flowgraph);
}

void wait(const top_block_sptr& flowgraph) {
    const std::future<void> ended = std::async(std::launch::async, [&] { flowgraph->wait(); });
    while (ended.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
        stream::stop_if_failed(flowgraph);
    stream::rethrow_failure(flowgraph);
}

} // namespace gr::qec
