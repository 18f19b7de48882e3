// This file has the rate arithmetic that the fixed-rate GPU block bases share, in C++ and in
// Python.

#pragma once

#include <gnuradio/qec/stream/gpu_block.h>

#include <fmt/format.h>

namespace gr::qec::stream {

/// Declares that `block` produces `interpolation` items for every `decimation` that it consumes.
/// Throws std::invalid_argument if either is less than 1.
inline void set_rates(gpu_block& block, int interpolation, int decimation) {
    if (interpolation < 1 || decimation < 1)
        throw std::invalid_argument(
            fmt::format("{} must be at least 1, not {}",
                        interpolation < 1 ? "the interpolation" : "the decimation",
                        std::min(interpolation, decimation)));
    block.set_relative_rate(interpolation, decimation);
    if (interpolation > 1)
        block.set_output_multiple(interpolation);
}

/// Consumes the input items that correspond to `result`, the return value of a fixed-rate block's
/// work(), and returns `result`. Throws std::logic_error if that is positive but not a multiple of
/// the interpolation.
inline int consume_matching_input(gpu_block& block, int result) {
    if (result <= 0)
        return result;
    if (result % block.relative_rate_i() != 0)
        throw std::logic_error(fmt::format("{} made {} items, but interpolates by {}",
                                           block.alias(), result, block.relative_rate_i()));
    block.consume_each(block.fixed_rate_noutput_to_ninput(result) -
                       static_cast<int>(block.history()) + 1);
    return result;
}

} // namespace gr::qec::stream
