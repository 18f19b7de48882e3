// Implements the soft_discriminator block, which turns each measurement's IQ samples into a bit and
// a reliability. It calibrates each qubit on the host, and applies the result on its device.

#include "blocks/readout_layout.h"
#include "gpu/for_each.h"
#include "kernels/readout_calibration.h"

#include <gnuradio/qec/blocks/soft_discriminator.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

/// The calibrations of all qubits. Each list has an entry for each qubit.
struct readout_calibration {
    iq_table weights;
    std::vector<kernels::score_table> tables;
    std::vector<double> misread_rates;
};

/// Uploads the calibration once, and enqueues one kernel for each call of work().
class soft_discriminator_impl final : public soft_discriminator, public gpu_sync_block {
public:
    soft_discriminator_impl(const readout_layout& layout, const readout_calibration& calibration,
                            const stream_options& options)
        : gr::block("soft_discriminator", layout.sample_port(),
                    listed_ports({packed_itemsize(layout.qubits.size()),
                                  checked_size("the number of measurements", layout.qubits.size())},
                                 1)),
          gpu_sync_block(options), d_misread_rates(calibration.misread_rates),
          d_tables(where()), d_body{layout.upload(d_tables),
                                    layout.upload(d_tables, "weights", calibration.weights),
                                    d_tables.upload(calibration.tables)} {}

    std::vector<double> misread_rates() const override { return d_misread_rates; }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        // On the host back end, fewer output bytes than this are not worth another thread.
        constexpr size_t bytes_per_host_task = 1 << 13;
        d_body.samples = static_cast<const kernels::complex_float*>(inputs[0]);
        d_body.bits = static_cast<uint8_t*>(outputs[0]);
        d_body.reliabilities = optional_output(outputs, 1);
        gpu::enqueue_each(queue(), num_items * util::packed_bytes(d_body.shape.num_measurements),
                          d_body, bytes_per_host_task);
        return num_items;
    }

    const std::vector<double> d_misread_rates;
    /// Owns the device copies of the qubit list and the calibration.
    gpu::arena d_tables;
    /// The kernel's arguments. They point into d_tables, and work() fills in each call's buffers.
    kernels::soft_discrimination_body d_body;
};

} // namespace

soft_discriminator::sptr soft_discriminator::make(const iq_table& ground, const iq_table& excited,
                                                  const soft_discriminator_options& options) {
    checked_size("num_samples", options.num_samples);
    if (ground.size() != excited.size())
        throw std::invalid_argument(fmt::format("ground has rows for {} qubits, but excited for {}",
                                                ground.size(), excited.size()));
    readout_calibration calibration;
    for (size_t qubit = 0; qubit < ground.size(); ++qubit) {
        auto [weights, table, misread_rate] = kernels::calibrate_readout(
            ground[qubit], excited[qubit], options.num_samples, fmt::format("qubit {}", qubit));
        calibration.weights.push_back(std::move(weights));
        calibration.tables.push_back(table);
        calibration.misread_rates.push_back(misread_rate);
    }
    return gnuradio::make_block_sptr<soft_discriminator_impl>(
        readout_layout("ground", calibration.weights, options.qubits), calibration, options.stream);
}

} // namespace gr::qec
