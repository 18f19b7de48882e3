// The CUDA kernels for qubit readout: the linear discriminator that turns IQ samples into bits, and
// the instantiation of the simulator that makes such samples.

#include "kernels/readout.h"

#include "gpu/cuda/launch.cuh"

namespace gr::qec {

template void gpu::for_each(gpu::queue&, size_t, const kernels::simulation_body&);

/// Each warp computes one output byte. Each of the byte's eight measurements gets four lanes, which
/// together read whole 32-byte sectors of its samples.
void kernels::launch(gpu::queue& queue, const discrimination& job) {
    constexpr unsigned warp_size = 32;
    constexpr unsigned lanes_per_bit = warp_size / 8;
    constexpr unsigned all_lanes = 0xffff'ffff;
    const size_t bytes = util::packed_bytes(job.shape.num_measurements);
    gpu::for_each(queue, job.num_shots * bytes * warp_size, [=] __device__(size_t index) {
        const size_t byte = index / warp_size;
        const unsigned lane = index % warp_size;
        const size_t measurement = byte % bytes * 8 + lane / lanes_per_bit;
        const size_t num_samples = job.shape.num_samples;
        float score = 0;
        float threshold = 0;
        if (measurement < job.shape.num_measurements) {
            const size_t qubit = job.shape.qubits[measurement];
            const complex_float* weights = job.weights + qubit * num_samples;
            const complex_float* samples =
                job.samples +
                (byte / bytes * job.shape.num_measurements + measurement) * num_samples;
            for (size_t at = lane % lanes_per_bit; at < num_samples; at += lanes_per_bit) {
                const complex_float sample = samples[at];
                const complex_float weight = weights[at];
                score += sample.real * weight.real + sample.imag * weight.imag;
            }
            threshold = job.thresholds[qubit];
        }
        for (unsigned distance = 1; distance < lanes_per_bit; distance *= 2)
            score += __shfl_xor_sync(all_lanes, score, distance);
        // Lane k fetches the decision of measurement k % 8, so the ballot's low byte is the result.
        const bool bit =
            __shfl_sync(all_lanes, score > threshold ? 1 : 0, lane % 8 * lanes_per_bit) != 0;
        const unsigned bits = __ballot_sync(all_lanes, bit);
        if (lane == 0)
            job.bits[byte] = static_cast<uint8_t>(bits);
    });
}

} // namespace gr::qec
