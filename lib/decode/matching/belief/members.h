#pragma once

// Plans the members of an ensemble that run belief matching, each with its own perturbed priors.
// They are for very noisy models that matching suits. The other kind of member runs belief
// propagation and then Gaussian elimination.

#include "decode/api/member.h"
#include "model/dem/error_model.h"

namespace gr::qec::decode::matching::belief {

/// Returns whether these members are the better kind for the model. That is so if matching is sound
/// for its decomposed errors, and so many detectors fire that the other kind's Gaussian elimination
/// is slow.
bool are_members_better(const error_model& model);

/// Plans that many members. On the host, a worker uses at most `num_threads` threads.
std::unique_ptr<member_plan> plan_members(const error_model& model, uint32_t num_members,
                                          size_t num_threads, gpu::device& device);

} // namespace gr::qec::decode::matching::belief
