#pragma once

#include "stress/soak/soak_kernels.h"

namespace gr::qec::test {

using stress::enqueue_pause;

/// out = first + second, byte by byte. `second` may be null.
struct byte_sum {
    const uint8_t* first;
    const uint8_t* second;
    uint8_t* out;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        out[index] = first[index] + (second != nullptr ? second[index] : 0);
    }
};

} // namespace gr::qec::test
