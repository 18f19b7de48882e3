#pragma once

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

/// Two half-precision shots a word, on a GPU. Exists only where `with_cuda` is true.
std::unique_ptr<plan> make_packed_plan(const problem& problem, gpu::device& device);

} // namespace gr::qec::decode::bp
