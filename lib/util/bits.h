#pragma once

#include "util/portable.h"

#include <cstddef>
#include <cstdint>

// Bit rows, packed as Stim's b8: bit k is bit k % 8 of byte k / 8.

namespace gr::qec::util {

QEC_HOST_DEVICE constexpr size_t packed_bytes(size_t num_bits) { return (num_bits + 7) / 8; }

/// The size of a stream item that holds a row. No item is empty, so a row of no bits takes a byte.
QEC_HOST_DEVICE constexpr size_t item_bytes(size_t num_bits) {
    return num_bits == 0 ? 1 : packed_bytes(num_bits);
}

QEC_HOST_DEVICE inline bool get_bit(const uint8_t* row, size_t bit) {
    return ((row[bit / 8] >> (bit % 8)) & 1) != 0;
}

QEC_HOST_DEVICE inline void flip_bit(uint8_t* row, size_t bit) {
    row[bit / 8] ^= static_cast<uint8_t>(1U << (bit % 8));
}

/// As flip_bit, while other threads of a kernel flip bits nearby. The aligned word around the bit
/// must be device memory. On the host, a row belongs to one thread.
QEC_HOST_DEVICE inline void flip_contended_bit(uint8_t* row, size_t bit) {
#ifdef __CUDA_ARCH__
    uint8_t* byte = row + bit / 8;
    const unsigned misalignment = reinterpret_cast<uintptr_t>(byte) % 4;
    atomicXor(reinterpret_cast<unsigned*>(byte - misalignment), 1U << (8 * misalignment + bit % 8));
#else
    flip_bit(row, bit);
#endif
}

} // namespace gr::qec::util
