#pragma once

#include "decode/bp/jit/seating.h"

namespace gr::qec::decode::bp::jit {

/// Hands columns to owners in the parts that have most of their checks, so that fewer messages pass
/// between blocks. The seats need no larger shape afterwards.
void localise_owners(util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes,
                     const std::vector<uint32_t>& part_of_check);

} // namespace gr::qec::decode::bp::jit
