// The kernels of soft readout, as bodies for gpu::enqueue_each(). One turns IQ samples into bits
// and their reliabilities. The other turns those reliabilities into the priors of a shot's errors.

#pragma once

#include "kernels/readout.h"
#include "util/csr_matrix.h"

namespace gr::qec::kernels {

/// A reliability is a byte r, which says that a bit is wrong with the probability
/// 1 / (1 + exp(r / reliability_steps_per_nat)).
inline constexpr double reliability_steps_per_nat = 16;

/// What one qubit's scores mean. A measurement's score is the real part of the sum of
/// sample * conj(weight).
struct score_table {
    static constexpr uint32_t num_bins = 1024;

    /// A score above this is read as 1.
    float threshold;
    /// The bins are of equal width, and start at this score. The first and the last also take all
    /// scores beyond them.
    float min_score;
    float bins_per_unit;
    uint8_t reliabilities[num_bins];

    /// Returns the reliability of the score's bin, or of the nearest bin if it is outside them all.
    /// A score that is not a number says nothing, so its reliability is 0.
    QEC_HOST_DEVICE uint8_t reliability_of(float score) const {
        const float bin = (score - min_score) * bins_per_unit;
        if (bin >= 0)
            return reliabilities[bin < num_bins ? static_cast<uint32_t>(bin) : num_bins - 1];
        return bin < 0 ? reliabilities[0] : 0;
    }
};

/// Decides the measurements of a batch of shots. Each task writes one byte of `bits`.
struct soft_discrimination_body {
    readout_shape shape;
    const complex_float* weights;
    /// There is a table for each qubit.
    const score_table* tables;
    const complex_float* samples;
    /// The first output, which has one packed row for each shot.
    uint8_t* bits;
    /// The second output, which has a byte for each measurement of each shot. It may be null.
    uint8_t* reliabilities;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const size_t row_bytes = util::packed_bytes(shape.num_measurements);
        const size_t shot = index / row_bytes;
        const size_t first = index % row_bytes * 8;
        unsigned byte = 0;
        for (size_t bit = 0; bit < 8 && first + bit < shape.num_measurements; ++bit) {
            const size_t qubit = shape.qubits[first + bit];
            const size_t measurement = shot * shape.num_measurements + first + bit;
            float score = 0;
            for (size_t at = 0; at < shape.num_samples; ++at) {
                const complex_float sample = samples[measurement * shape.num_samples + at];
                const complex_float weight = weights[qubit * shape.num_samples + at];
                score += sample.real * weight.real + sample.imag * weight.imag;
            }
            byte |= (score > tables[qubit].threshold ? 1U : 0U) << bit;
            if (reliabilities != nullptr)
                reliabilities[measurement] = tables[qubit].reliability_of(score);
        }
        bits[index] = static_cast<uint8_t>(byte);
    }
};

/// Writes the priors of a batch of shots. There is a task for each varying error of each shot.
struct readout_priors_body {
    /// For each varying error, the measurements whose misreading is a cause of it.
    util::csr_view measurements;
    /// For each varying error, the probability of all its other causes.
    const float* other_causes;
    /// For each of the 256 reliabilities, the probability that the bit is wrong.
    const float* misread_probabilities;
    size_t num_varying;
    size_t num_measurements;
    const uint8_t* reliabilities;
    float* priors;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const uint8_t* shot = reliabilities + index / num_varying * num_measurements;
        const size_t error = index % num_varying;
        float p = other_causes[error];
        for (uint32_t at = measurements.begin(error); at < measurements.end(error); ++at)
            p += misread_probabilities[shot[measurements.entries[at]]] * (1 - 2 * p);
        priors[index] = p;
    }
};

} // namespace gr::qec::kernels
