// Counter-based random numbers for host and device code. The generator is Philox 4x32-10, from
// Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011). It has no state, so results
// do not depend on batching or on the order in which threads run.

#pragma once

#include "util/portable.h"

#include <cstdint>

// Random123's x86 vector types are not needed, and nvcc cannot compile them.
#define R123_USE_SSE 0
#define R123_USE_AES_NI 0
#ifdef __CUDACC__
#define R123_CUDA_DEVICE __host__ __device__
#endif
#include <Random123/philox.h>

namespace gr::qec::util {

/// Two independent, uniformly random 64-bit words.
struct random_pair {
    uint64_t first;
    uint64_t second;
};

/// Returns 128 random bits that depend on the arguments alone, and are the same on both back ends.
/// The seed is Philox's key. The other three arguments form its counter, and callers give them
/// their meaning: for example a shot, a task within the shot, and a draw within the task.
QEC_HOST_DEVICE inline random_pair random_bits(uint64_t seed, uint64_t index, uint32_t stream,
                                               uint32_t draw) {
    const philox4x32_key_t key{{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)}};
    const philox4x32_ctr_t counter{
        {static_cast<uint32_t>(index), static_cast<uint32_t>(index >> 32), stream, draw}};
    const philox4x32_ctr_t bits = philox4x32_R(10, counter, key);
    return {uint64_t{bits.v[0]} << 32 | bits.v[1], uint64_t{bits.v[2]} << 32 | bits.v[3]};
}

/// Turns the top 24 bits of a random word into a number that is uniform in [0, 1).
QEC_HOST_DEVICE inline float unit_float(uint64_t bits) {
    return static_cast<float>(bits >> 40) * 0x1p-24F;
}

} // namespace gr::qec::util
