#pragma once

// The kind of ensemble member that takes any model: belief propagation, elimination, and a search
// over cycles. bp_member.h describes the algorithm.

#include "decode/api/member.h"
#include "decode/common/tanner_graph.h"

namespace gr::qec::decode::members {

/// Returns why those members cannot take the model, or an empty string if they can.
std::string bp_members_refusal(const model& model);

/// Plans those members. Each finds a solution to every shot that has one. On the host, a worker
/// uses at most `num_threads` threads.
std::unique_ptr<member_plan> plan_bp_members(const tanner_graph& graph, size_t num_threads,
                                             gpu::device& device);

} // namespace gr::qec::decode::members
