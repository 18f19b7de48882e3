#pragma once

#include "util/bits.h"

// Bodies for gpu::enqueue_each(), with an index for each packed byte.

namespace gr::qec::kernels {

/// Rows of a byte a bit, to packed rows. Any byte but 0 is a 1.
struct pack_body {
    const uint8_t* in;
    uint8_t* out;
    size_t num_bits;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const size_t bytes = util::packed_bytes(num_bits);
        const size_t first = 8 * (index % bytes);
        const uint8_t* row = in + index / bytes * num_bits;
        unsigned packed = 0;
        for (size_t bit = first; bit < first + 8 && bit < num_bits; ++bit)
            packed |= static_cast<unsigned>(row[bit] != 0) << (bit % 8);
        out[index] = static_cast<uint8_t>(packed);
    }
};

/// Packed rows to rows of a byte a bit.
struct unpack_body {
    const uint8_t* in;
    uint8_t* out;
    size_t num_bits;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const size_t bytes = util::packed_bytes(num_bits);
        const size_t first = 8 * (index % bytes);
        uint8_t* row = out + index / bytes * num_bits;
        const unsigned packed = in[index];
        for (size_t bit = first; bit < first + 8 && bit < num_bits; ++bit)
            row[bit] = (packed >> (bit % 8)) & 1;
    }
};

} // namespace gr::qec::kernels
