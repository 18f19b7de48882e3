#pragma once

#include "util/bits.h"

#include <gnuradio/io_signature.h>
#include <gnuradio/types.h>

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace gr::qec {

inline int port_size(size_t num_bits) { return static_cast<int>(util::item_bytes(num_bits)); }

/// Returns a size or a count that GNU Radio can take, and refuses any other.
inline int checked(const std::string& name, size_t value, size_t factor = 1) {
    constexpr size_t max_size = size_t{1} << 30;
    if (value == 0 || value > max_size / factor)
        throw std::invalid_argument(
            fmt::format("{} must be from 1 to {}, not {}", name, max_size / factor, value));
    return static_cast<int>(value * factor);
}

/// From `least` to `most` ports of one size; a `most` of -1 is any number.
inline io_signature::sptr ports_of(size_t itemsize, int min_ports = 1, int max_ports = 1) {
    return io_signature::make(min_ports, max_ports, checked("itemsize", itemsize));
}

inline io_signature::sptr no_ports() { return io_signature::make(0, 0, 0); }

/// Ports of these sizes, of which the first `num_required` must be connected.
inline io_signature::sptr listed_ports(const std::vector<int>& sizes, int num_required) {
    return io_signature::makev(num_required, static_cast<int>(sizes.size()), sizes);
}

/// An output port that need not be connected.
inline uint8_t* optional_output(const gr_vector_void_star& outputs, size_t port) {
    return port < outputs.size() ? static_cast<uint8_t*>(outputs[port]) : nullptr;
}

} // namespace gr::qec
