#pragma once

#include "decode/bp/jit/layout.h"

#include <optional>

namespace gr::qec::decode::bp::jit {

/// What a GPU offers.
struct room {
    size_t shared_bytes;
    /// 1 if it has no clusters.
    uint32_t most_parts;
};

/// The layout with the fewest parts, if any fits. It chooses the owners and the order of each
/// column's checks, and so the order of its sum.
std::optional<layout> fit_for_batches(const util::csr_matrix& checks_of, size_t num_checks,
                                      const room& offered);

/// The same sums, spread over more multiprocessors, if that fits in `most_parts`.
std::optional<layout> fit_for_one_shot(const layout& for_batches, const room& offered);

/// How many blocks of it share a multiprocessor's registers.
uint32_t blocks_per_processor(const layout& fitted);

} // namespace gr::qec::decode::bp::jit
