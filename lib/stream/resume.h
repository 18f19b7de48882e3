// This file declares how a flowgraph's streams are carried across lock() and unlock(), at which GNU
// Radio drops every item that has not been read.

#pragma once

#include "stream/flowgraph_state.h"

namespace gr::qec::stream {

/// Notes where each stream of `last_run` stands, in case `next_run` continues it. Call it from
/// check_topology(), which GNU Radio runs before it resets the streams, and at which start() cannot
/// yet be told from unlock(). The threads of `last_run` must have ended.
void save_streams(flowgraph_state& last_run, flowgraph_state& next_run);

/// If `run` was started by unlock(), puts the saved items, tags and item counts back into the
/// streams between `blocks`, and tells the qec blocks how they begin. `blocks` must be all that
/// streams connect to one another, and none of them may have begun to work.
///
/// Throws std::runtime_error, and restores nothing, if items would be lost or streams would slip
/// against each other.
void resume_streams(const std::set<block_sptr>& blocks, flowgraph_state& run);

} // namespace gr::qec::stream
