#pragma once

// Helpers for the half2 kernel, which keeps two half-precision numbers in a 32-bit word, one for
// each of two shots. Half2 lane 0 is the low half of the word, and lane 1 the high half.

#include <cuda_fp16.h>

#include <cstdint>

namespace gr::qec::decode::bp {

using word = uint32_t;

inline constexpr word sign_bits = 0x8000'8000;
/// A message to a check carries its column's hard decision in its lowest bit, so the check phase
/// tests convergence with the XOR that it computes anyway for the signs.
inline constexpr word decision_bits = 0x0001'0001;

/// The mask of the 16 bits of that half2 lane.
__device__ inline word half_of(int half_lane) { return 0xffffU << (16 * half_lane); }

/// These two convert between a word and a __half2 with the same bits.
__device__ inline __half2 halves(word bits) { return reinterpret_cast<const __half2&>(bits); }
__device__ inline word bits_of(__half2 pair) { return reinterpret_cast<const word&>(pair); }
/// A word that has the value, rounded to half precision, in both lanes.
__device__ inline word broadcast(float value) { return bits_of(__float2half2_rn(value)); }

/// Takes each bit from `where_set` if `mask` has it, and otherwise from `elsewhere`.
__device__ inline word choose(word mask, word where_set, word elsewhere) {
    return (where_set & mask) | (elsewhere & ~mask);
}

/// Returns `value` with its magnitude cut to `bound`, which must be positive.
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
