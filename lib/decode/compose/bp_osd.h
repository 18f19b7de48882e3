#pragma once

// BP+OSD (Panteleev and Kalachev, arXiv:1904.02703) as a cascade: belief propagation for every
// shot, and ordered-statistics decoding for the shots on which it does not converge.

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"
#include "decode/osd/search.h"

namespace gr::qec::decode {

/// The decoder "bp_osd", whose parameters have the names that the `ldpc` package uses.
decoder_type bp_osd_type();

/// Plans the cascade for one member of the problem's ensemble.
std::unique_ptr<plan> make_bp_osd_plan(bp::problem problem, const std::string& precision,
                                       const osd::search& search, const model& model,
                                       const parameter_set& parameters, gpu::device& device);

} // namespace gr::qec::decode
