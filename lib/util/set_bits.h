// This file visits the bits that are set in a packed row, on the host. Rows are packed as bits.h
// describes.

#pragma once

#include <boost/endian/conversion.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace gr::qec::util {

/// Calls `visit` with the index of each bit that is set, in increasing order. It reads whole words
/// where it can, so a sparse row takes few steps.
template <class Visit>
void for_each_set_bit(std::span<const uint8_t> row, Visit visit) {
    const auto visit_word = [&](size_t first_byte, uint64_t word) {
        for (; word != 0; word &= word - 1)
            visit(8 * first_byte + std::countr_zero(word));
    };
    size_t byte = 0;
    for (; byte + sizeof(uint64_t) <= row.size(); byte += sizeof(uint64_t))
        visit_word(byte, boost::endian::load_little_u64(&row[byte]));
    for (; byte < row.size(); ++byte)
        visit_word(byte, row[byte]);
}

} // namespace gr::qec::util
