#pragma once

// A step of the JIT kernel's planner that reduces the traffic within a cluster. A column is in the
// block of its owner, which is the first check of its row in `checks_of`. Each of its checks in
// another block costs a message between blocks. A virtual thread is one lane's share of a check,
// with the columns that it owns.

#include "decode/bp/jit/thread_assignment.h"

namespace gr::qec::decode::bp::jit {

/// Gives columns to owners in the blocks that have most of their checks, by reordering their rows.
/// Check c has `lanes[c]` lanes. The virtual threads need no larger shape afterwards.
void localise_owners(util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes,
                     const std::vector<uint32_t>& block_of_check);

} // namespace gr::qec::decode::bp::jit
