// Kernels for qubit readout. One turns the IQ samples of measurements into bits, with a linear
// discriminator. The other simulates such samples from bits.

#pragma once

#include "kernels/arithmetic.h"
#include "kernels/noise.h"
#include "util/bits.h"

namespace gr::qec::kernels {

/// The layout of a shot's IQ samples: `num_samples` for the first measurement, then as many for the
/// second, and so on. Tables of weights or responses have `num_samples` entries for each qubit.
struct readout_shape {
    uint32_t num_measurements;
    uint32_t num_samples;
    /// The qubit that each measurement reads, in device memory.
    const uint32_t* qubits;
};

/// A job that decides each measurement of `num_shots` shots. A bit is 1 if the real part of the sum
/// of sample * conj(weight) exceeds its qubit's threshold. All arrays are in device memory.
struct discrimination {
    readout_shape shape;
    const complex_float* weights;
    const float* thresholds;
    const complex_float* samples;
    /// The output, which has one packed row for each shot.
    uint8_t* bits;
    size_t num_shots;
};

/// Enqueues the job on a queue of either back end.
void enqueue(gpu::queue& queue, const discrimination& job);
/// Launches the job's CUDA kernel. Only enqueue() calls this.
void launch(gpu::queue& queue, const discrimination& job);

/// A body for gpu::enqueue_each() that simulates one IQ sample for each index: the qubit's mean
/// response to the measured bit, plus Gaussian noise.
struct simulation_body {
    readout_shape shape;
    /// The tables of mean responses, for a measured 0 and for a measured 1.
    const complex_float* responses[2];
    /// The standard deviation of the noise, in each of the real and imaginary parts.
    float noise;
    uint64_t seed;
    /// The number of the batch's first shot in the stream, so that noise is independent of
    /// batching.
    uint64_t first_shot;
    /// The input, which has one packed row of measurements for each shot.
    const uint8_t* bits;
    complex_float* samples;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const uint32_t samples_per_shot = shape.num_measurements * shape.num_samples;
        const size_t shot = index / samples_per_shot;
        const auto sample_in_shot = static_cast<uint32_t>(index % samples_per_shot);
        const uint32_t measurement = sample_in_shot / shape.num_samples;
        const bool bit =
            util::get_bit(bits + shot * util::packed_bytes(shape.num_measurements), measurement);
        const size_t row = size_t{shape.qubits[measurement]} * shape.num_samples;
        const complex_float mean =
            (bit ? responses[1] : responses[0])[row + sample_in_shot % shape.num_samples];

        // The stream number keeps this noise apart from the samplers' draws, should they share a
        // seed.
        constexpr uint32_t stream = 0x4951;
        const util::random_pair random =
            util::random_bits(seed, first_shot + shot, stream, sample_in_shot);
        samples[index] = mean + gaussian_pair(random, noise);
    }
};

} // namespace gr::qec::kernels
