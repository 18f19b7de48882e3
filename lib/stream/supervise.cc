// This file implements the steps with which qec::run() and qec::wait() look after a flowgraph. Only
// they know the top block, so it is here that runs and errors are matched to their flowgraph.

#include "stream/supervise.h"

#include "stream/block_lifecycle.h"
#include "stream/cuda_buffer.h"
#include "stream/stock_errors.h"

#include <gnuradio/top_block.h>

namespace gr::qec::stream {
namespace {

/// Calls `visit` for each block that is both in the flowgraph and in a run that `is_wanted`.
void for_each_block(gr::top_block& flowgraph,
                    const std::function<bool(const flowgraph_state&)>& is_wanted,
                    const std::function<void(flowgraph_state&, long block_id)>& visit) {
    std::function<bool(long)> contains;
    for (const std::shared_ptr<flowgraph_state>& run : block_lifecycle::latest_runs()) {
        if (!is_wanted(*run))
            continue;
        if (!contains)
            contains = containment_test_by_id(flowgraph);
        for (const long block_id : run->block_ids())
            if (contains(block_id))
                visit(*run, block_id);
    }
}

/// Marks the runs of a stopped flowgraph as stopped.
void note_stop(gr::top_block& flowgraph) {
    if (is_stopped(flowgraph))
        for_each_block(
            flowgraph,
            [](const flowgraph_state& run) { return run.is_running() && !run.is_stopped(); },
            [](flowgraph_state& run, long /*block_id*/) { run.mark_stopped(); });
}

} // namespace

/// Forgets the errors of the earlier runs of the flowgraph's stock blocks, which are GNU Radio's
/// own. Throws std::runtime_error if one of those blocks is running beside qec blocks in another
/// flowgraph.
void prepare_to_start(const top_block_sptr& flowgraph) {
    listen_for_stock_errors();
    unclaimed_stock_error(*flowgraph, true);
    for_each_block(
        *flowgraph,
        [](const flowgraph_state& run) { return run.is_running() && !run.is_inherited(); },
        [](const flowgraph_state& run, long block_id) {
            if (const block_sptr block = run.find_block(block_id))
                run.check_has_ended(*block);
        });
}

/// Returns whether a stock block has thrown outside any run of qec blocks.
bool has_stock_error(const top_block_sptr& flowgraph) {
    return unclaimed_stock_error(*flowgraph, false) != nullptr;
}

/// Throws std::runtime_error if the flowgraph was running when this process was forked.
void check_not_inherited(const top_block_sptr& flowgraph) {
    for_each_block(
        *flowgraph,
        [](const flowgraph_state& run) { return run.is_running() && run.is_inherited(); },
        [](const flowgraph_state& run, long block_id) {
            if (run.find_block(block_id))
                throw std::runtime_error("a flowgraph that was started before a fork cannot be "
                                         "waited for after it: its threads are in the parent");
        });
}

bool is_any_flowgraph_running() {
    return std::ranges::any_of(block_lifecycle::latest_runs(), &flowgraph_state::is_running);
}

/// Stops a flowgraph that has failed, and tells the blocks of a stopped one to give up their work.
/// Whoever waits for the flowgraph calls this repeatedly.
void supervise(const top_block_sptr& flowgraph) {
    note_stop(*flowgraph);
    check_unlogged_errors(*flowgraph, false);
    if (needs_stop(*flowgraph) || has_stock_error(flowgraph))
        flowgraph->stop();
}

void rethrow_failure(const top_block_sptr& flowgraph) {
    check_unlogged_errors(*flowgraph, true);
    const std::exception_ptr of_run = collect_error(*flowgraph);
    const std::exception_ptr unclaimed = unclaimed_stock_error(*flowgraph, true);
    if (of_run || unclaimed)
        std::rethrow_exception(of_run ? of_run : unclaimed);
}

} // namespace gr::qec::stream
