#pragma once

// The decoder `ensemble` combines the solutions of many members, which are small decoders with
// perturbed priors. A BP member takes any model. It runs belief propagation, solves the shot by
// Gaussian elimination on the likeliest errors, and then flips cycles that lower the weight.

#include "decode/api/member.h"
#include "decode/common/tanner_graph.h"

namespace gr::qec::decode::members {

/// Returns why BP members cannot take the model, or an empty string if they can.
std::string bp_members_refusal(const model& model);

/// Plans the BP members. Each finds a solution to every shot that has one. On the host, a worker
/// uses at most `num_threads` threads.
std::unique_ptr<member_plan> plan_bp_members(const tanner_graph& graph, size_t num_threads,
                                             gpu::device& device);

} // namespace gr::qec::decode::members
