// Implements the readout_demodulator block, which turns the samples of a feedline into IQ points
// for each of its tones.

#include "blocks/ports.h"
#include "gpu/arena.h"
#include "kernels/demodulation.h"

#include <gnuradio/qec/blocks/readout_demodulator.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

namespace gr::qec {
namespace {

/// Throws std::invalid_argument unless the demodulator's arguments fit together.
void check_demodulator(number_type type, const std::vector<double>& frequencies, size_t num_samples,
                       const readout_demodulator_options& options) {
    using enum number_type;
    if (type != int8 && type != int16 && type != float32 && type != complex64)
        throw std::invalid_argument(
            "the dtype of the samples must be int8, int16, float32 or complex64");
    if (options.interleaved && type == complex64)
        throw std::invalid_argument("interleaved needs a real dtype, not complex64");
    if (!(options.sample_rate > 0) || !std::isfinite(options.sample_rate))
        throw std::invalid_argument(
            fmt::format("sample_rate must be finite and above 0, not {}", options.sample_rate));
    checked_size("num_samples", num_samples);
    if (options.num_points == 0 || num_samples % options.num_points != 0)
        throw std::invalid_argument(
            fmt::format("num_points must divide the {} samples, and {} does not", num_samples,
                        options.num_points));
    const size_t segment_samples = num_samples / options.num_points;
    checked_size("the number of frequencies", frequencies.size(),
                 std::max(segment_samples, options.num_points) * sizeof(gr_complex));
    if (!options.window.empty() && options.window.size() != segment_samples)
        throw std::invalid_argument(
            fmt::format("the window has {} numbers, but a segment has {} samples",
                        options.window.size(), segment_samples));
    const auto is_finite = [](double value) { return std::isfinite(value); };
    if (!std::ranges::all_of(frequencies, is_finite))
        throw std::invalid_argument("a frequency is not finite");
    if (!std::ranges::all_of(options.window, is_finite))
        throw std::invalid_argument("the window has a number that is not finite");
}

/// Returns the phase by which a tone advances from one sample to the next, in units of 2^-64 turns.
uint64_t phase_per_sample(double frequency, double sample_rate) {
    const double turns = std::remainder(frequency, sample_rate) / sample_rate;
    // Half a turn does not fit a signed number in those units, so the last doubling comes later.
    return 2 * static_cast<uint64_t>(std::llround(std::ldexp(turns, 63)));
}

/// Uploads each tone's weights once, and enqueues one kernel for each call of work().
class readout_demodulator_impl final : public readout_demodulator, public gpu_sync_block {
public:
    readout_demodulator_impl(number_type type, const std::vector<double>& frequencies,
                             size_t num_samples, const readout_demodulator_options& options)
        : gr::block("readout_demodulator",
                    ports_of(checked_size("num_samples", num_samples,
                                          kernels::bytes_of(type) * (options.interleaved ? 2 : 1))),
                    ports_of(frequencies.size() * options.num_points * sizeof(gr_complex))),
          gpu_sync_block(options.stream), d_tables(where()),
          d_job{.part_type = type == number_type::complex64 ? number_type::float32 : type,
                .is_complex = type == number_type::complex64 || options.interleaved,
                .segment_samples = static_cast<uint32_t>(num_samples / options.num_points),
                .segments_per_item = static_cast<uint32_t>(options.num_points),
                .num_tones = static_cast<uint32_t>(frequencies.size()),
                .has_continuous_phase = options.continuous_phase} {
        std::vector<kernels::complex_float> weights;
        std::vector<uint64_t> phase_steps;
        for (const double frequency : frequencies) {
            const uint64_t step = phase_per_sample(frequency, options.sample_rate);
            phase_steps.push_back(step * d_job.segment_samples);
            for (uint32_t at = 0; at < d_job.segment_samples; ++at) {
                const double turns = std::ldexp(static_cast<double>(step * at), -64);
                const double factor =
                    options.window.empty() ? 1.0 / d_job.segment_samples : options.window[at];
                const gr_complex weight(factor * std::polar(1.0, -2 * std::numbers::pi * turns));
                weights.push_back({weight.real(), weight.imag()});
            }
        }
        d_job.weights = d_tables.upload(weights);
        d_job.phase_steps = d_tables.upload(phase_steps);
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        d_job.first_item = nitems_read(0);
        d_job.num_items = num_items;
        d_job.samples = inputs[0];
        d_job.points = static_cast<kernels::complex_float*>(outputs[0]);
        kernels::enqueue(queue(), d_job);
        return num_items;
    }

    /// Owns the device copies of the weights and the phase steps.
    gpu::arena d_tables;
    /// The kernel's arguments. They point into d_tables, and work() fills in each call's buffers.
    kernels::demodulation d_job;
};

} // namespace

readout_demodulator::sptr readout_demodulator::make(number_type type,
                                                    const std::vector<double>& frequencies,
                                                    size_t num_samples,
                                                    const readout_demodulator_options& options) {
    check_demodulator(type, frequencies, num_samples, options);
    return gnuradio::make_block_sptr<readout_demodulator_impl>(type, frequencies, num_samples,
                                                               options);
}

} // namespace gr::qec
