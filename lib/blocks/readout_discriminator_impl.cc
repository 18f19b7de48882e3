// Implements the readout_discriminator block, which turns each measurement's IQ samples into a bit.
// It applies a linear filter, with weights for each qubit, and compares the real part of the result
// with the qubit's threshold.

#include "blocks/control_port.h"
#include "blocks/readout_layout.h"
#include "blocks/replacement.h"
#include "kernels/readout.h"

#include <gnuradio/qec/blocks/readout_discriminator.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <algorithm>
#include <cmath>

namespace gr::qec {
namespace {

/// Throws std::invalid_argument unless there is a threshold for each qubit, and none is NaN.
void check_thresholds(const std::vector<float>& thresholds, size_t num_qubits) {
    if (thresholds.size() != num_qubits)
        throw std::invalid_argument(fmt::format("there are {} thresholds for {} rows of weights",
                                                thresholds.size(), num_qubits));
    if (std::ranges::any_of(thresholds, [](float value) { return std::isnan(value); }))
        throw std::invalid_argument("a threshold is not a number");
}

/// Uploads the weights and thresholds, and enqueues one kernel for each call of work().
class readout_discriminator_impl final : public readout_discriminator, public gpu_sync_block {
public:
    readout_discriminator_impl(const readout_layout& layout, const iq_table& weights,
                               const std::vector<float>& thresholds, const stream_options& options)
        : gr::block("readout_discriminator", layout.sample_port(), layout.bit_port()),
          gpu_sync_block(options), d_num_qubits(layout.num_qubits), d_tables(where()),
          d_thresholds(d_tables.upload(thresholds)), d_job{layout.upload(d_tables),
                                                           layout.upload(d_tables, "weights",
                                                                         weights),
                                                           d_thresholds} {
        add_vector_port(*this, "thresholds", [this](const std::vector<double>& values) {
            set_thresholds({values.begin(), values.end()});
        });
    }

    void set_thresholds(const std::vector<float>& thresholds) final {
        check_thresholds(thresholds, d_num_qubits);
        d_next.offer(std::make_unique<std::vector<float>>(thresholds));
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        // The copy follows the earlier kernels on the queue, so those keep the old thresholds.
        if (d_next.is_waiting()) {
            if (!finish_queue())
                return 0;
            d_uploaded = d_next.take();
            queue().copy(d_thresholds, d_uploaded->data(), d_num_qubits * sizeof(float));
        }
        d_job.samples = static_cast<const kernels::complex_float*>(inputs[0]);
        d_job.bits = static_cast<uint8_t*>(outputs[0]);
        d_job.num_shots = num_items;
        kernels::enqueue(queue(), d_job);
        return num_items;
    }

    const size_t d_num_qubits;
    /// Owns the device copies of the qubit list, the weights and the thresholds.
    gpu::arena d_tables;
    float* const d_thresholds;
    /// The kernel's arguments. They point into d_tables, and work() fills in each call's buffers.
    kernels::discrimination d_job;
    replacement<std::vector<float>> d_next;
    /// The source of the latest copy to d_thresholds, which is kept until that has finished.
    std::unique_ptr<std::vector<float>> d_uploaded;
};

} // namespace

readout_discriminator::sptr
readout_discriminator::make(const iq_table& weights, const std::vector<float>& thresholds,
                            const readout_discriminator_options& options) {
    const readout_layout layout("weights", weights, options.qubits);
    check_thresholds(thresholds, layout.num_qubits);
    return gnuradio::make_block_sptr<readout_discriminator_impl>(layout, weights, thresholds,
                                                                 options.stream);
}

} // namespace gr::qec
