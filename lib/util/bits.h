// Functions on rows of bits, for host and device code. A row is packed as in Stim's b8 format: bit
// k is bit k % 8 of byte k / 8.

#pragma once

#include "util/portable.h"

#include <cstddef>
#include <cstdint>

namespace gr::qec::util {

/// Returns the number of bytes in a row of that many bits.
QEC_HOST_DEVICE constexpr size_t packed_bytes(size_t num_bits) { return (num_bits + 7) / 8; }

/// Returns the size of a stream item that holds a row. No item is empty, so a row of no bits takes
/// one byte.
QEC_HOST_DEVICE constexpr size_t item_bytes(size_t num_bits) {
    return num_bits == 0 ? 1 : packed_bytes(num_bits);
}

QEC_HOST_DEVICE inline bool get_bit(const uint8_t* row, size_t bit) {
    return ((row[bit / 8] >> (bit % 8)) & 1) != 0;
}

QEC_HOST_DEVICE inline void flip_bit(uint8_t* row, size_t bit) {
    row[bit / 8] ^= static_cast<uint8_t>(1U << (bit % 8));
}

/// Flips a bit while other threads of a kernel may flip bits nearby. On a GPU this is an atomic XOR
/// of the aligned 32-bit word around the bit, so that whole word must be device memory. On the host
/// it is not atomic, and a row must belong to one thread.
QEC_HOST_DEVICE inline void atomic_flip_bit(uint8_t* row, size_t bit) {
#ifdef __CUDA_ARCH__
    uint8_t* byte = row + bit / 8;
    const unsigned misalignment = reinterpret_cast<uintptr_t>(byte) % 4;
    atomicXor(reinterpret_cast<unsigned*>(byte - misalignment), 1U << (8 * misalignment + bit % 8));
#else
    flip_bit(row, bit);
#endif
}

} // namespace gr::qec::util
