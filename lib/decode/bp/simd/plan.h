#pragma once

// Plans the SIMD implementation of Relay-BP, which the host uses for single-precision min-sum.

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

/// Makes a plan that decodes batches with a shot in each SIMD lane. `reference` is the problem's
/// scalar plan. It decodes single shots, and is itself returned if the model is too large.
std::unique_ptr<plan> make_simd_plan(std::unique_ptr<plan> reference, const problem& problem,
                                     const parameter_set& parameters);

} // namespace gr::qec::decode::bp
