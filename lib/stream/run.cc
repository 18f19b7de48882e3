// This file implements qec::run() and qec::wait(), which throw a flowgraph's first error to the
// caller. GNU Radio's own wait() knows nothing of such errors.

#include "stream/supervise.h"

#include <gnuradio/qec/stream/run.h>

#include <future>
#include <thread>

namespace gr::qec {
namespace {

/// How long a wait lasts before it looks for errors again.
constexpr std::chrono::milliseconds tick(100);
/// A start is given up after this many ticks with a stock block's error. An error from the first
/// call of work() can also come before start() returns, but only just.
constexpr int max_ticks_with_error = 10;

/// Starts the flowgraph. GNU Radio's start() never returns if a stock block's start() throws, so it
/// runs on another thread, which is then left behind with the flowgraph.
void start(const top_block_sptr& flowgraph) {
    stream::prepare_to_start(flowgraph);
    const auto kept = std::make_shared<top_block_sptr>(flowgraph);
    std::packaged_task<void()> task([kept] { std::exchange(*kept, nullptr)->start(); });
    std::future<void> started = task.get_future();
    std::thread(std::move(task)).detach();
    for (int num_ticks = 0; started.wait_for(tick) != std::future_status::ready;)
        if (stream::has_stock_error(flowgraph) && ++num_ticks == max_ticks_with_error)
            stream::rethrow_failure(flowgraph);
    started.get();
}

} // namespace

void run(const top_block_sptr& flowgraph) {
    start(flowgraph);
    wait(flowgraph);
}

void wait(const top_block_sptr& flowgraph) {
    stream::check_not_inherited(flowgraph);
    // GNU Radio's wait() has no timeout, so it runs on another thread while this one watches for a
    // failure.
    const std::future<void> ended = std::async(std::launch::async, [&] { flowgraph->wait(); });
    while (ended.wait_for(tick) != std::future_status::ready)
        stream::supervise(flowgraph);
    stream::rethrow_failure(flowgraph);
}

} // namespace gr::qec
