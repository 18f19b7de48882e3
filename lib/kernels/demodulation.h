// Demodulation of several tones from one stream of samples, for both back ends.
//
// The stream is cut into segments, and each gives one point for each tone. A tone's oscillator
// differs from one segment to the next only by a constant phase. So a point is the dot product of
// its segment with one short row of weights, turned by that phase, and no sine is computed for a
// sample.

#pragma once

#include "kernels/arithmetic.h"

#include <cmath>

namespace gr::qec::kernels {

/// A job that demodulates `num_items` items. All arrays are in device memory.
struct demodulation {
    /// The type of a real sample, or of each part of a complex one: int8, int16 or float32.
    number_type part_type;
    bool is_complex;
    uint32_t segment_samples;
    uint32_t segments_per_item;
    uint32_t num_tones;
    /// A row of `segment_samples` weights for each tone.
    const complex_float* weights;
    /// For each tone, the phase by which its oscillator advances in a segment, in units of 2^-64
    /// turns. Multiples of it wrap around exactly, so the phase does not drift in a long stream.
    const uint64_t* phase_steps;
    /// If false, the oscillators restart with each item.
    bool has_continuous_phase;
    /// The number of the batch's first item in the stream.
    uint64_t first_item;
    size_t num_items;
    const void* samples;
    /// The output. Each item has all points of the first tone, then those of the second, and so on.
    complex_float* points;

    size_t num_segments() const { return num_items * segments_per_item; }

    /// Writes a point, given the dot product of the batch's `segment` with the tone's weights.
    QEC_HOST_DEVICE void write_point(size_t segment, uint32_t tone, complex_float sum) const {
        const size_t item = segment / segments_per_item;
        const size_t in_item = segment % segments_per_item;
        const uint64_t num_steps =
            has_continuous_phase ? first_item * segments_per_item + segment : in_item;
        const auto phase = static_cast<int64_t>(num_steps * phase_steps[tone]);
        const float angle = static_cast<float>(phase) * (6.2831853F * 0x1p-64F);
        points[(item * num_tones + tone) * segments_per_item + in_item] =
            sum * complex_float{cosf(angle), -sinf(angle)};
    }
};

/// Calls `action` with a zero of the C++ type of the job's `part_type`.
template <class Action>
void with_part_type(const demodulation& job, const Action& action) {
    if (job.part_type == number_type::int8)
        action(int8_t{});
    else if (job.part_type == number_type::int16)
        action(int16_t{});
    else
        action(float{});
}

/// Enqueues the job on a queue of either back end.
void enqueue(gpu::queue& queue, const demodulation& job);
/// Launches the job's CUDA kernel. Only enqueue() calls this.
void launch(gpu::queue& queue, const demodulation& job);

} // namespace gr::qec::kernels
