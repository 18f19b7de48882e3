// The step before and after an FFT, for both back ends: applying a window, and moving the zero
// frequency between a row's start and its middle.

#pragma once

#include "kernels/arithmetic.h"

namespace gr::qec::kernels {

/// A body for gpu::enqueue_each() that copies one complex number for each index. It rotates each
/// row, so that the number at `first` comes to the row's start.
struct rotation_body {
    uint32_t row_size;
    uint32_t first;
    /// A factor for each position in an input row, in device memory. It is null if all are 1.
    const float* window;
    const complex_float* in;
    complex_float* out;

    /// Returns whether the output is the same as the input.
    bool is_plain_copy() const { return first == 0 && window == nullptr; }

    QEC_HOST_DEVICE void operator()(size_t index) const {
        // A launch covers fewer than 2^32 numbers, and 32-bit division is much faster on a GPU.
        const uint32_t to = static_cast<uint32_t>(index) % row_size;
        const uint32_t from = to + first - (to + first < row_size ? 0 : row_size);
        const complex_float value = in[index - to + from];
        const float factor = window != nullptr ? window[from] : 1;
        out[index] = {value.real * factor, value.imag * factor};
    }
};

} // namespace gr::qec::kernels
