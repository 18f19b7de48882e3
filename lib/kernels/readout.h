#pragma once

#include "kernels/arithmetic.h"
#include "util/bits.h"
#include "util/random.h"

#include <cmath>

namespace gr::qec::kernels {

/// A shot's IQ samples lie measurement by measurement. Tables have a row of samples for each qubit.
struct readout_shape {
    uint32_t num_measurements;
    uint32_t num_samples;
    /// For each measurement.
    const uint32_t* qubits;
};

/// bit = Re(sum of sample x conj(weight)) > threshold
struct discrimination {
    readout_shape shape;
    const complex_float* weights;
    const float* thresholds;
    const complex_float* samples;
    uint8_t* bits;
    size_t num_shots;
};

void enqueue(gpu::queue& queue, const discrimination& job);
void launch(gpu::queue& queue, const discrimination& job);

/// For gpu::enqueue_each(), with an index for each sample: the mean response plus Gaussian noise.
struct simulation_body {
    readout_shape shape;
    const complex_float* responses[2];
    float noise;
    uint64_t seed;
    uint64_t first_shot;
    const uint8_t* bits;
    complex_float* samples;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const uint32_t per_shot = shape.num_measurements * shape.num_samples;
        const size_t shot = index / per_shot;
        const auto within = static_cast<uint32_t>(index % per_shot);
        const uint32_t measurement = within / shape.num_samples;
        const bool bit =
            util::get_bit(bits + shot * util::packed_bytes(shape.num_measurements), measurement);
        const size_t row = size_t{shape.qubits[measurement]} * shape.num_samples;
        const complex_float mean =
            (bit ? responses[1] : responses[0])[row + within % shape.num_samples];

        // Box and Muller's transform. All 64 bits go into the radius, so the tails reach 9 sigma.
        constexpr uint32_t stream = 0x4951; // apart from the samplers', should they share a seed
        const util::random_pair random = util::random_bits(seed, first_shot + shot, stream, within);
        const float uniform = static_cast<float>(random.first | 1) * 0x1p-64F;
        const float radius = noise * sqrtf(-2 * logf(uniform));
        const float angle = 6.2831853F * util::unit_float(random.second);
        samples[index] = mean + complex_float{radius * cosf(angle), radius * sinf(angle)};
    }
};

} // namespace gr::qec::kernels
