// Implements the readout_simulator block, which turns each measurement bit into IQ samples: the
// qubit's mean response in that state, plus Gaussian noise.

#include "blocks/control_port.h"
#include "blocks/readout_layout.h"
#include "blocks/seed.h"
#include "gpu/for_each.h"
#include "kernels/readout.h"

#include <gnuradio/qec/blocks/readout_simulator.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <atomic>
#include <cmath>

namespace gr::qec {
namespace {

/// Uploads the mean responses once, and enqueues one kernel for each call of work(). The noise is
/// keyed by the seed and the shot's number, so it does not depend on how shots are batched.
class readout_simulator_impl final : public readout_simulator, public gpu_sync_block {
public:
    readout_simulator_impl(const readout_layout& layout, const iq_table& ground,
                           const iq_table& excited, double noise,
                           const readout_simulator_options& options)
        : gr::block("readout_simulator", layout.bit_port(), layout.sample_port()),
          gpu_sync_block(options.stream),
          d_tables(where()), d_body{layout.upload(d_tables),
                                    {layout.upload(d_tables, "ground", ground),
                                     layout.upload(d_tables, "excited", excited)},
                                    0,
                                    seed_or_random(options.seed)} {
        set_noise(noise);
        add_number_port(*this, "noise", [this](double value) { set_noise(value); });
    }

    void set_noise(double noise) final {
        if (!(noise >= 0) || !std::isfinite(static_cast<float>(noise)))
            throw std::invalid_argument(fmt::format("noise must be 0 or more, not {}", noise));
        d_noise = static_cast<float>(noise);
    }

    uint64_t seed() const override { return d_body.seed; }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        // On the host back end, fewer samples than this are not worth another thread.
        constexpr size_t samples_per_host_task = 1 << 14;
        const size_t samples_per_shot =
            size_t{d_body.shape.num_measurements} * d_body.shape.num_samples;
        d_body.noise = d_noise;
        d_body.bits = static_cast<const uint8_t*>(inputs[0]);
        d_body.samples = static_cast<kernels::complex_float*>(outputs[0]);
        gpu::enqueue_each(queue(), num_items * samples_per_shot, d_body, samples_per_host_task);
        d_body.first_shot += num_items;
        return num_items;
    }

    /// Owns the device copies of the qubit list and the mean responses.
    gpu::arena d_tables;
    /// The kernel's arguments. They point into d_tables, and work() fills in each call's buffers
    /// and advances the shot number.
    kernels::simulation_body d_body;
    /// The noise of the next call. It is atomic because any thread may call set_noise().
    std::atomic<float> d_noise;
};

} // namespace

readout_simulator::sptr readout_simulator::make(const iq_table& ground, const iq_table& excited,
                                                double noise,
                                                const readout_simulator_options& options) {
    return gnuradio::make_block_sptr<readout_simulator_impl>(
        readout_layout("ground", ground, options.qubits), ground, excited, noise, options);
}

} // namespace gr::qec
