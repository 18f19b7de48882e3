#pragma once

// Plans the GPU kernel for min-sum in single precision, which gives the reference implementation's
// bits many times faster.

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

/// Plans that kernel for the problem. Returns null if the kernel cannot decode the problem, or its
/// state does not fit in the shared memory of the GPU. It exists only where `with_cuda` is true.
std::unique_ptr<plan> make_single_plan(const problem& problem, const parameter_set& parameters,
                                       gpu::device& device);

} // namespace gr::qec::decode::bp
