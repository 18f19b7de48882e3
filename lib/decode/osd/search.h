#pragma once

// The settings of the search with which ordered-statistics decoding improves on its first solution.

#include <cstdint>

namespace gr::qec::decode::osd {

/// Says which sets of the columns outside the basis are tried, beside the empty set. Those columns
/// are ordered from the likeliest on.
struct search {
    /// These are in the order of CUDA-Q's `osd_method`.
    enum kind : uint32_t {
        /// It tries no other set, which is OSD of order 0.
        none,
        /// It tries every subset of the first `order`.
        exhaustive,
        /// It tries every single column, and every pair among the first `order`.
        combinations
    };

    kind tries = none;
    uint32_t order = 0;
};

} // namespace gr::qec::decode::osd
