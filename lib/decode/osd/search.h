#pragma once

#include <cstdint>

namespace gr::qec::decode::osd {

/// Which sets of the columns outside the basis are tried, beside the empty one. They are ordered
/// from the likeliest.
struct search {
    /// In the order of CUDA-Q's `osd_method`.
    enum kind : uint32_t {
        none,
        /// Every subset of the first `order`.
        exhaustive,
        /// Every single column, and every pair among the first `order`.
        combinations
    };

    kind tries = none;
    uint32_t order = 0;
};

} // namespace gr::qec::decode::osd
