// Reads the gaps that a block is given.

#pragma once

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

namespace gr::qec {

/// Returns item `index` of a buffer of gaps, of which `num_earlier` came in earlier calls. Throws
/// std::invalid_argument if it is negative or not a number, as no gap is.
inline float checked_gap(const void* gaps, size_t index, uint64_t num_earlier) {
    float gap = 0;
    std::memcpy(&gap, static_cast<const char*>(gaps) + index * sizeof(gap), sizeof(gap));
    if (!(gap >= 0))
        throw std::invalid_argument(
            fmt::format("shot {} has the gap {}: is the first input a decoder's gap?",
                        num_earlier + index + 1, gap));
    return gap;
}

} // namespace gr::qec
