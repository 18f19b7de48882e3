#pragma once

#include "decode/decoder.h"
#include "decode/relay_bp/problem.h"

namespace gr::qec::decode::relay {

/// Single or double precision on either back end, for any model.
std::unique_ptr<plan> make_plain_plan(const problem& problem, bool is_double,
                                      const parameter_set& parameters, gpu::device& device);

} // namespace gr::qec::decode::relay
