#pragma once

// Makes an ensemble from a plan for belief propagation. Its members decode the same shot with
// different memory strengths, and the one that solves it in the fewest iterations wins.

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

/// Has `inner` decode each batch as member 0, and the shots that needed a second leg as each other
/// member. If the problem has only one member, it returns `inner`.
std::unique_ptr<plan> make_ensemble_plan(std::unique_ptr<plan> inner, const problem& problem,
                                         gpu::device& device);

} // namespace gr::qec::decode::bp
