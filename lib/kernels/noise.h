// Random noise for both back ends. Each number depends only on the seed and on its position in the
// stream, so it does not depend on batching.

#pragma once

#include "kernels/arithmetic.h"
#include "util/random.h"

#include <cmath>

namespace gr::qec::kernels {

/// Turns random bits into two independent Gaussian numbers with that standard deviation. This is
/// the Box-Muller transform. A whole word goes into the radius, so the tails reach 9 deviations.
QEC_HOST_DEVICE inline complex_float gaussian_pair(util::random_pair random, float deviation) {
    const float uniform = static_cast<float>(random.first | 1) * 0x1p-64F;
    const float radius = deviation * sqrtf(-2 * logf(uniform));
    const float angle = 6.2831853F * util::unit_float(random.second);
    return {radius * cosf(angle), radius * sinf(angle)};
}

/// A body for gpu::enqueue_each() that writes `count` floats of noise. Each index makes one pair of
/// them, and pairs start at the even positions of the stream.
struct noise_body {
    /// If true, the numbers are uniform from -`scale` to `scale`. Otherwise they are Gaussian, and
    /// `scale` is their standard deviation.
    bool is_uniform;
    float scale;
    uint64_t seed;
    /// The position in the stream of the float at `out`.
    uint64_t first;
    size_t count;
    float* out;

    /// Returns the number of indices that cover the floats.
    size_t num_pairs() const { return util::ceil_div<size_t>(first % 2 + count, 2); }

    QEC_HOST_DEVICE void operator()(size_t index) const {
        // The stream number keeps this noise apart from other blocks' draws with the same seed.
        constexpr uint32_t stream = 0x4e53;
        const util::random_pair random = util::random_bits(seed, first / 2 + index, stream, 0);
        const complex_float pair =
            is_uniform ? complex_float{scale * (2 * util::unit_float(random.first) - 1),
                                       scale * (2 * util::unit_float(random.second) - 1)}
                       : gaussian_pair(random, scale);
        const size_t second = 2 * index + 1 - first % 2;
        if (second > 0)
            out[second - 1] = pair.real;
        if (second < count)
            out[second] = pair.imag;
    }
};

} // namespace gr::qec::kernels
