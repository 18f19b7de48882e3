#pragma once

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

/// Has `inner` decode each batch as chain 0, and what needed a second leg as each other chain.
std::unique_ptr<plan> make_race_plan(std::unique_ptr<plan> inner, const problem& problem,
                                     gpu::device& device);

} // namespace gr::qec::decode::bp
