#pragma once

#include <cuda_fp16.h>

#include <cstdint>

// Two half-precision numbers in a word, one for each of two shots.

namespace gr::qec::decode::bp {

using word = uint32_t;

inline constexpr word sign_bits = 0x8000'8000;
/// A message to a check carries its column's decision in its lowest bit, so the check phase tests
/// convergence with the XOR that it makes anyway.
inline constexpr word decision_bits = 0x0001'0001;

__device__ inline word half_of(int side) { return 0xffffU << (16 * side); }

__device__ inline __half2 halves(word bits) { return reinterpret_cast<const __half2&>(bits); }
__device__ inline word bits_of(__half2 pair) { return reinterpret_cast<const word&>(pair); }
__device__ inline word twice(float value) { return bits_of(__float2half2_rn(value)); }

__device__ inline word choose(word mask, word where_set, word elsewhere) {
    return (where_set & mask) | (elsewhere & ~mask);
}

/// `value`, with its magnitude cut to `bound`, which is positive.
__device__ inline word clip(word value, word bound) {
#if __CUDA_ARCH__ >= 860
    word result;
    asm("min.xorsign.abs.f16x2 %0, %1, %2;" : "=r"(result) : "r"(value), "r"(bound));
    return result;
#else
    return bits_of(__hmin2(__habs2(halves(value)), halves(bound))) | (value & sign_bits);
#endif
}

} // namespace gr::qec::decode::bp
