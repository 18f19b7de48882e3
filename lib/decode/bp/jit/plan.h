#pragma once

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

/// Half precision, by the fitted or the packed kernel as the parameter `kernel` and the model
/// allow. Both give the same bits. Exists only where `with_cuda` is true.
std::unique_ptr<plan> make_half_plan(problem problem, const parameter_set& parameters,
                                     gpu::device& device);

} // namespace gr::qec::decode::bp
