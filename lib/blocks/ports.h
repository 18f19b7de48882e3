// Builds the port signatures of blocks, with checks that item sizes fit GNU Radio's ints.

#pragma once

#include "util/bits.h"

#include <gnuradio/io_signature.h>
#include <gnuradio/types.h>

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace gr::qec {

/// Returns the size in bytes of an item that holds `num_bits` packed bits. An item of no bits takes
/// one byte.
inline int packed_itemsize(size_t num_bits) { return static_cast<int>(util::item_bytes(num_bits)); }

/// Returns `value * factor` as an int, which is how GNU Radio takes sizes and counts. Throws
/// std::invalid_argument, which calls the value `name`, if the value is 0 or the product exceeds
/// 2^30.
inline int checked_size(const std::string& name, size_t value, size_t factor = 1) {
    constexpr size_t max_size = size_t{1} << 30;
    if (value == 0 || value > max_size / factor)
        throw std::invalid_argument(
            fmt::format("{} must be from 1 to {}, not {}", name, max_size / factor, value));
    return static_cast<int>(value * factor);
}

/// Returns a signature of `min_ports` to `max_ports` ports whose items all have `itemsize` bytes. A
/// `max_ports` of -1 allows any number. Throws std::invalid_argument unless `itemsize` is from 1 to
/// 2^30.
inline io_signature::sptr ports_of(size_t itemsize, int min_ports = 1, int max_ports = 1) {
    return io_signature::make(min_ports, max_ports, checked_size("itemsize", itemsize));
}

/// Returns the signature of a side that has no stream ports, such as a source's input.
inline io_signature::sptr no_ports() { return io_signature::make(0, 0, 0); }

/// Returns a signature with a port for each item size in `sizes`. The first `num_required` ports
/// must be connected, and the others are optional.
inline io_signature::sptr listed_ports(const std::vector<int>& sizes, int num_required) {
    return io_signature::makev(num_required, static_cast<int>(sizes.size()), sizes);
}

/// Returns the buffer of output `port` in a call of work(), or null if that port is not connected.
inline uint8_t* optional_output(const gr_vector_void_star& outputs, size_t port) {
    return port < outputs.size() ? static_cast<uint8_t*>(outputs[port]) : nullptr;
}

} // namespace gr::qec
