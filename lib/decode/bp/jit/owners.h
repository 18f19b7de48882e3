#pragma once

#include "util/csr_matrix.h"

namespace gr::qec::decode::bp::jit {

/// Gives each column one of its checks as its owner, by moving that check to the front of its row.
/// Check c has `lanes[c]` lanes. As far as it can, it gives all lanes columns of the same degrees,
/// and the same number of other edges.
void choose_owners(util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes);

} // namespace gr::qec::decode::bp::jit
