#pragma once

#include <gnuradio/qec/gpu/team.h>

namespace gr::qec::gpu {

/// Whether the .cu files are in this build. Calls into them sit behind `if constexpr`.
inline constexpr bool with_cuda = QEC_WITH_CUDA;

/// How many groups of `size` it takes to hold `count`.
template <class T>
QEC_HOST_DEVICE constexpr T groups_of(T size, T count) {
    return (count + size - 1) / size;
}

template <class T>
QEC_HOST_DEVICE constexpr T round_up(T count, T multiple) {
    return groups_of(multiple, count) * multiple;
}

} // namespace gr::qec::gpu
