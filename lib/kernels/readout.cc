// Enqueues the discrimination of IQ samples into measurement bits. A CUDA queue gets the kernel of
// readout.cu, and a host queue runs VOLK's dot product on all CPU cores.

#include "kernels/readout.h"

#include "util/thread_pool.h"

#include <volk/volk.h>

#include <cstring>

namespace gr::qec::kernels {
namespace {

/// Writes one shot's row of bits. The real part of the sum of sample * conj(weight) is a real dot
/// product of twice the length, which is compared with the qubit's threshold.
void discriminate(const discrimination& job, size_t shot) {
    const auto [num_measurements, num_samples, qubits] = job.shape;
    const size_t bytes = util::packed_bytes(num_measurements);
    std::memset(job.bits + shot * bytes, 0, bytes);
    for (size_t measurement = 0; measurement < num_measurements; ++measurement) {
        const size_t qubit = qubits[measurement];
        const complex_float* samples =
            job.samples + (shot * num_measurements + measurement) * num_samples;
        float score = 0;
        // With one kernel for every alignment, the rounding does not depend on the shot's address.
        volk_32f_x2_dot_prod_32f_u(&score, &samples->real, &job.weights[qubit * num_samples].real,
                                   2 * num_samples);
        if (score > job.thresholds[qubit])
            util::flip_bit(job.bits + shot * bytes, measurement);
    }
}

} // namespace

void enqueue(gpu::queue& queue, const discrimination& job) {
    if constexpr (util::with_cuda)
        if (queue.owner().is_cuda())
            return launch(queue, job);
    queue.run([job] {
        constexpr size_t min_measurements_per_thread = 1 << 15;
        util::parallel_for(
            job.num_shots, 1 + min_measurements_per_thread / job.shape.num_measurements,
            util::num_cores(), [&](size_t, size_t shot) { discriminate(job, shot); });
    });
}

} // namespace gr::qec::kernels
