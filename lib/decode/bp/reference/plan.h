#pragma once

#include "decode/api/decoder.h"
#include "decode/bp/reference/decoder.h"

namespace gr::qec::decode::bp {

plain_view upload_plain(const problem& problem, bool is_double, gpu::arena& into);

/// Single or double precision on either back end, for any model.
std::unique_ptr<plan> make_plain_plan(const problem& problem, bool is_double,
                                      const parameter_set& parameters, gpu::device& device);

} // namespace gr::qec::decode::bp
