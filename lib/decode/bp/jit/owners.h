#pragma once

// A step of the JIT kernel's planner that gives each column an owner among its checks. The owner's
// thread keeps the column, and the message between the two, in registers. All threads run the same
// code, so the most loaded one sets the cost of all.

#include "util/csr_matrix.h"

namespace gr::qec::decode::bp::jit {

/// Chooses each column's owner, and moves that check to the front of the column's row. Check c has
/// `lanes[c]` lanes. As far as it can, it gives all lanes columns of the same degrees, and the same
/// number of other edges.
void choose_owners(util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes);

} // namespace gr::qec::decode::bp::jit
