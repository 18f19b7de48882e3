#pragma once

#include <gnuradio/qec/api.h>

namespace gr::qec::util {

/// Whether the .cu files are in this build. Calls into them sit behind `if constexpr`.
inline constexpr bool with_cuda = QEC_WITH_CUDA;

/// How many groups of `size` it takes to hold `count`.
template <class T>
QEC_HOST_DEVICE constexpr T ceil_div(T count, T size) {
    return (count + size - 1) / size;
}

template <class T>
QEC_HOST_DEVICE constexpr T round_up(T count, T multiple) {
    return ceil_div(count, multiple) * multiple;
}

} // namespace gr::qec::util
