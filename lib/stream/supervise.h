// This file declares the steps with which qec::run() and qec::wait() look after a flowgraph. Their
// Python versions take the same steps.

#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/runtime_types.h>

namespace gr::qec::stream {

/// Forgets the errors of the stock blocks' earlier runs. Throws std::runtime_error if one of those
/// blocks is running beside qec blocks in another flowgraph. A qec block makes that check itself.
QEC_API void prepare_to_start(const top_block_sptr& flowgraph);

/// Returns whether a stock block has thrown outside any run of qec blocks. If it did so in its
/// start(), the flowgraph's start() never returns.
QEC_API bool has_stock_error(const top_block_sptr& flowgraph);

/// Throws std::runtime_error if the flowgraph was running when this process was forked. Its threads
/// do not exist here, so it would never end.
QEC_API void check_not_inherited(const top_block_sptr& flowgraph);

/// Returns whether any flowgraph with a qec block is running, or was when this process was forked.
QEC_API bool is_any_flowgraph_running();

/// Whoever waits for a flowgraph calls this ten times a second. It stops a flowgraph that has
/// failed, once any blocks that finish their input have ended, because stock blocks that no stream
/// connects to a qec block would never end by themselves. It also tells the blocks of a stopped
/// flowgraph that they were not merely locked, so that they give up their work sooner.
QEC_API void supervise(const top_block_sptr& flowgraph);

/// Throws the first error that was kept for this flowgraph, if there is one, and forgets all its
/// errors.
QEC_API void rethrow_failure(const top_block_sptr& flowgraph);

} // namespace gr::qec::stream
