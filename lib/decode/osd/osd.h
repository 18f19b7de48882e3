#pragma once

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode {

factory bp_osd_factory();

namespace osd {

/// With the parameter `osd_order`, which it refuses if that search would be too long.
search search_of(search::kind tries, const parameter_set& parameters);

/// For a problem that has a last resort.
std::unique_ptr<plan> make_plan(const bp::problem& problem, bool is_double,
                                const parameter_set& parameters, gpu::device& device);

} // namespace osd
} // namespace gr::qec::decode
