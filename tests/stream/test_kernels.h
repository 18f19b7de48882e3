// This file defines the kernel of the stream tests' adder block, and lets tests use the soak's
// enqueue_pause().

#pragma once

#include "stress/soak/soak_kernels.h"

namespace gr::qec::test {

using stress::enqueue_pause;

/// The body of a kernel that computes out = first + second, byte by byte. If `second` is null, it
/// copies `first`.
struct byte_sum {
    const uint8_t* first;
    const uint8_t* second;
    uint8_t* out;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        out[index] = first[index] + (second != nullptr ? second[index] : 0);
    }
};

} // namespace gr::qec::test
