// Converts between rows with one byte for each bit and packed rows (Stim's b8). Both structs are
// bodies for gpu::enqueue_each(), with one index for each packed byte of each row.

#pragma once

#include "util/bits.h"

namespace gr::qec::kernels {

/// Packs rows of `num_bits` bytes. Any byte other than 0 counts as a 1, and padding bits become 0.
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

/// Unpacks rows of `num_bits` bits into bytes that are 0 or 1. Padding bits are ignored.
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
