#pragma once

// Plans the half2 implementation of Relay-BP, which is `kernel=generic` in half precision.

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

/// Makes a plan for a GPU, with two half-precision shots in each word. why_not_half() must accept
/// the problem. This function exists only where `with_cuda` is true.
std::unique_ptr<plan> make_half2_plan(const problem& problem, gpu::device& device);

} // namespace gr::qec::decode::bp
