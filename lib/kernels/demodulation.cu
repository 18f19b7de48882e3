// The CUDA kernel of demodulation.
//
// Some neighbouring lanes of a warp share one segment and a few tones. They read consecutive
// samples and weights, keep a sum for each tone in registers, and add those up with shuffles. Their
// neighbours take the next tones of the same segment, so a sample comes from device memory once and
// then from the cache, where the weights stay too.

#include "kernels/demodulation.h"

#include "gpu/cuda/launch.cuh"

#include <bit>

namespace gr::qec::kernels {
namespace {

constexpr uint32_t lanes_per_warp = 32;
/// More tones would save loads of samples, but waste more work where their count does not divide.
constexpr uint32_t tones_per_lane = 4;
/// A lane sums at least this many samples, so that the shuffles are a small part of its work.
constexpr uint32_t min_samples_per_lane = 8;

/// A real sample, or the two parts of a complex one, which one instruction loads.
template <class Part, bool IsComplex>
struct alignas(sizeof(Part) * (IsComplex ? 2 : 1)) raw_sample {
    Part parts[IsComplex ? 2 : 1];
};

/// A body for gpu::for_each(), whose count must be a whole number of warps.
template <class Part, bool IsComplex>
struct demodulation_body {
    demodulation job;
    size_t num_segments;
    uint32_t num_tone_groups;
    /// A power of two. It depends only on a segment's length, so batching does not change rounding.
    uint32_t lanes_per_segment;

    __device__ void operator()(size_t index) const {
        const uint32_t lane = static_cast<uint32_t>(index) % lanes_per_segment;
        const size_t task = index / lanes_per_segment;
        const auto first_tone = static_cast<uint32_t>(task % num_tone_groups * tones_per_lane);
        const size_t segment = task / num_tone_groups;
        // The last warp's spare lanes sum nothing, but take part in the shuffles.
        const uint32_t length = segment < num_segments ? job.segment_samples : 0;
        const auto* samples =
            static_cast<const raw_sample<Part, IsComplex>*>(job.samples) + segment * length;
        const complex_float* weights[tones_per_lane];
        complex_float sums[tones_per_lane] = {};
#pragma unroll
        for (uint32_t tone = 0; tone < tones_per_lane; ++tone)
            weights[tone] =
                job.weights + size_t{min(first_tone + tone, job.num_tones - 1)} * length;

#pragma unroll 4
        for (uint32_t at = lane; at < length; at += lanes_per_segment) {
            const raw_sample<Part, IsComplex> sample = samples[at];
#pragma unroll
            for (uint32_t tone = 0; tone < tones_per_lane; ++tone)
                add_product(sums[tone], sample, weights[tone][at]);
        }

#pragma unroll
        for (uint32_t tone = 0; tone < tones_per_lane; ++tone) {
            for (uint32_t distance = 1; distance < lanes_per_segment; distance *= 2) {
                sums[tone].real += __shfl_xor_sync(~0U, sums[tone].real, distance);
                sums[tone].imag += __shfl_xor_sync(~0U, sums[tone].imag, distance);
            }
            if (lane == 0 && length > 0 && first_tone + tone < job.num_tones)
                job.write_point(segment, first_tone + tone, sums[tone]);
        }
    }

    static __device__ void add_product(complex_float& sum, raw_sample<Part, IsComplex> sample,
                                       complex_float weight) {
        const float real = sample.parts[0];
        sum = {fmaf(real, weight.real, sum.real), fmaf(real, weight.imag, sum.imag)};
        if constexpr (IsComplex) {
            const float imag = sample.parts[1];
            sum = {fmaf(-imag, weight.imag, sum.real), fmaf(imag, weight.real, sum.imag)};
        }
    }
};

} // namespace

void launch(gpu::queue& queue, const demodulation& job) {
    const uint32_t num_groups = util::ceil_div(job.num_tones, tones_per_lane);
    const uint32_t lanes =
        std::clamp(std::bit_floor(job.segment_samples / min_samples_per_lane), 1U, lanes_per_warp);
    const size_t count =
        util::round_up<size_t>(job.num_segments() * num_groups * lanes, lanes_per_warp);
    with_part_type(job, [&]<class Part>(Part) {
        if (job.is_complex)
            gpu::for_each(
                queue, count,
                demodulation_body<Part, true>{job, job.num_segments(), num_groups, lanes});
        else
            gpu::for_each(
                queue, count,
                demodulation_body<Part, false>{job, job.num_segments(), num_groups, lanes});
    });
}

} // namespace gr::qec::kernels
