#pragma once

// A step of the JIT kernel's planner that divides a graph among the thread blocks of a cluster. A
// column goes with its owner, which is the first check of its row in `checks_of`.

#include "util/csr_matrix.h"

namespace gr::qec::decode::bp::jit {

/// Returns each check's block. Check c has `lanes[c]` lanes. All blocks get about as many lanes,
/// and few edges leave the block of their column. `may_reorder` also allows it to give columns
/// other owners for that.
std::vector<uint32_t> partition(util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes,
                                uint32_t cluster_size, bool may_reorder);

} // namespace gr::qec::decode::bp::jit
