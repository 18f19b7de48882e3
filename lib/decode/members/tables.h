#pragma once

// Builds the tables that the ensemble's BP members read. Those are small perturbed decoders.

#include "decode/common/tanner_graph.h"
#include "decode/members/bp_member.h"

namespace gr::qec::decode::members {

/// Uploads the tables for that graph, and for warps of that many lanes. The view keeps as few
/// vectors in fast memory as it can.
member_view upload_member_tables(const tanner_graph& graph, uint32_t num_lanes, gpu::arena& into);

} // namespace gr::qec::decode::members
