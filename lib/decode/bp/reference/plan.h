#pragma once

// Plans the reference implementation of Relay-BP, which takes any problem.

#include "decode/api/decoder.h"
#include "decode/bp/reference/decoder.h"

namespace gr::qec::decode::bp {

/// Copies the problem into the arena, in the reference implementation's layout.
reference_view upload_reference(const problem& problem, bool is_double, gpu::arena& into);

/// Makes a plan in single or double precision, for either back end.
std::unique_ptr<plan> make_reference_plan(const problem& problem, bool is_double,
                                          const parameter_set& parameters, gpu::device& device);

} // namespace gr::qec::decode::bp
