#pragma once

#include "util/csr_matrix.h"

namespace gr::qec::decode::bp::jit {

/// Gives each check a part, so that all parts have about as many lanes and few edges leave the part
/// of their column's owner. `may_reorder` also gives columns other owners for that.
std::vector<uint32_t> partition(util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes,
                                uint32_t num_parts, bool may_reorder);

} // namespace gr::qec::decode::bp::jit
