// Implements the readout_discriminator block, which turns each measurement's IQ samples into a bit.
// It applies a linear filter, with weights for each qubit, and compares the real part of the result
// with the qubit's threshold.

#include "blocks/readout_layout.h"
#include "kernels/readout.h"

#include <gnuradio/qec/blocks/readout_discriminator.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <algorithm>
#include <cmath>

namespace gr::qec {
namespace {

/// Uploads the weights and thresholds once, and enqueues one kernel for each call of work().
class readout_discriminator_impl final : public readout_discriminator, public gpu_sync_block {
public:
    readout_discriminator_impl(const readout_layout& layout, const iq_table& weights,
                               const std::vector<float>& thresholds, const stream_options& options)
        : gr::block("readout_discriminator", layout.sample_port(), layout.bit_port()),
          gpu_sync_block(options),
          d_tables(where()), d_job{layout.upload(d_tables),
                                   layout.upload(d_tables, "weights", weights),
                                   d_tables.upload(thresholds)} {}

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        d_job.samples = static_cast<const kernels::complex_float*>(inputs[0]);
        d_job.bits = static_cast<uint8_t*>(outputs[0]);
        d_job.num_shots = num_items;
        kernels::enqueue(queue(), d_job);
        return num_items;
    }

    /// Owns the device copies of the qubit list, the weights and the thresholds.
    gpu::arena d_tables;
    /// The kernel's arguments. They point into d_tables, and work() fills in each call's buffers.
    kernels::discrimination d_job;
};

} // namespace

readout_discriminator::sptr
readout_discriminator::make(const iq_table& weights, const std::vector<float>& thresholds,
                            const readout_discriminator_options& options) {
    const readout_layout layout("weights", weights, options.qubits);
    if (thresholds.size() != layout.num_qubits)
        throw std::invalid_argument(fmt::format("there are {} thresholds for {} rows of weights",
                                                thresholds.size(), layout.num_qubits));
    if (std::ranges::any_of(thresholds, [](float value) { return std::isnan(value); }))
        throw std::invalid_argument("a threshold is not a number");
    return gnuradio::make_block_sptr<readout_discriminator_impl>(layout, weights, thresholds,
                                                                 options.stream);
}

} // namespace gr::qec
