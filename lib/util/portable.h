// Small helpers for code that is compiled for both the host and the GPU, with or without CUDA.

#pragma once

#include <gnuradio/qec/api.h>

namespace gr::qec::util {

/// This is true if the .cu files are in this build. Calls into them sit behind `if constexpr`, so
/// that a build without CUDA still links.
inline constexpr bool with_cuda = QEC_WITH_CUDA;

/// Returns `count / size`, rounded up: the number of groups of `size` that hold `count` things.
template <class T>
QEC_HOST_DEVICE constexpr T ceil_div(T count, T size) {
    return (count + size - 1) / size;
}

/// Returns the smallest multiple of `multiple` that is at least `count`.
template <class T>
QEC_HOST_DEVICE constexpr T round_up(T count, T multiple) {
    return ceil_div(count, multiple) * multiple;
}

} // namespace gr::qec::util
