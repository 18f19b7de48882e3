// This file implements qec::run() and qec::wait(), which throw a flowgraph's first error to the
// caller. GNU Radio's own wait() knows nothing of such errors.

#include "stream/flowgraph_state.h"

#include <gnuradio/qec/stream/run.h>

#include <future>

namespace gr::qec {

void run(const top_block_sptr& flowgraph) {
    flowgraph->start();
    wait(flowgraph);
}

void wait(const top_block_sptr& flowgraph) {
    // GNU Radio's wait() has no timeout, so it runs on another thread while this one watches for a
    // failure.
    const std::future<void> ended = std::async(std::launch::async, [&] { flowgraph->wait(); });
    while (ended.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
        stream::stop_if_failed(flowgraph);
    stream::rethrow_failure(flowgraph);
}

} // namespace gr::qec
