#pragma once

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

/// Decodes batches of a single-precision min-sum problem in vector lanes on the host. `plain` is
/// that problem's scalar plan. It decodes lone shots, and is the result for a model too large.
std::unique_ptr<plan> make_lanes_plan(std::unique_ptr<plan> plain, const problem& problem,
                                      const parameter_set& parameters);

} // namespace gr::qec::decode::bp
