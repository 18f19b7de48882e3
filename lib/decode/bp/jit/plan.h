#pragma once

// Plans Relay-BP in half precision on a GPU, and chooses between the JIT and half2 kernels.

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

/// Makes a plan with the JIT or the half2 kernel, as the parameter `kernel` and the model allow.
/// Both give the same bits. It throws bad_parameter if `kernel=fitted` cannot be met. This function
/// exists only where `with_cuda` is true.
std::unique_ptr<plan> make_half_plan(problem problem, const parameter_set& parameters,
                                     gpu::device& device);

} // namespace gr::qec::decode::bp
