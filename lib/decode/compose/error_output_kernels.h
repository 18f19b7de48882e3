#pragma once

// The bodies, for gpu::enqueue_each(), that convert between the arrays of a caller who wants an
// output for each error and those of the decoder that does the work.

#include "util/bits.h"

namespace gr::qec::decode {

/// Fills each row of `to` with `num_bits` bits of the same row of `from`. It is called for each
/// byte of `to`.
struct gather_bits {
    const uint8_t* from;
    size_t from_row_bytes;
    uint8_t* to;
    size_t num_bits;
    /// The position in `from` of each bit. If it is null, they follow each other from `first_bit`.
    const uint32_t* positions;
    size_t first_bit;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const size_t row_bytes = util::item_bytes(num_bits);
        const uint8_t* row = from + index / row_bytes * from_row_bytes;
        unsigned byte = 0;
        for (size_t bit = index % row_bytes * 8, shift = 0; shift < 8 && bit < num_bits;
             ++bit, ++shift)
            if (util::get_bit(row, positions != nullptr ? positions[bit] : first_bit + bit))
                byte |= 1U << shift;
        to[index] = byte;
    }
};

/// How the marginal of one error follows from the decoder's.
struct marginal_rule {
    /// The factor on the decoder's marginal. It is -1 for an error with p > 0.5, whose complement
    /// the decoder sees, and 0 for an error about which a shot says nothing.
    float sign;
    /// The marginal where `sign` is 0.
    float prior;
};

/// Makes the caller's marginals from the decoder's. It is called for each entry of `to`.
struct convert_marginals {
    const float* from;
    size_t from_row_length;
    float* to;
    size_t row_length;
    const marginal_rule* rules;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const size_t error = index % row_length;
        const marginal_rule rule = rules[error];
        to[index] = rule.sign == 0 ? rule.prior
                                   : rule.sign * from[index / row_length * from_row_length + error];
    }
};

} // namespace gr::qec::decode
