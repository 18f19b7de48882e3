// This file declares how an exception in a stock block reaches whoever waits for its flowgraph. A
// stock block is any that is not a qec block, such as one of GNU Radio's, or a plain Python block.

#pragma once

#include "stream/flowgraph_state.h"

namespace gr::qec::stream {

/// Starts to note the exceptions of all stock blocks in the process. Later calls do nothing.
void listen_for_stock_errors();

/// Makes `run` fail if a stock block among `blocks` throws. Call it from a block's start().
void watch_stock_blocks(const std::set<block_sptr>& blocks, flowgraph_state& run);

/// Fails the run of any of this flowgraph's stock blocks whose thread has died unlogged. Call it a
/// few times a second while the flowgraph runs, and once more with `has_ended`.
void check_unlogged_errors(gr::top_block& flowgraph, bool has_ended);

/// Returns the first exception of this flowgraph's stock blocks that no run has taken as its own
/// failure, or null. With `should_forget`, it also forgets all of those.
std::exception_ptr unclaimed_stock_error(gr::top_block& flowgraph, bool should_forget);

} // namespace gr::qec::stream
