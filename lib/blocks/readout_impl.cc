#include "blocks/ports.h"
#include "blocks/seed.h"
#include "gpu/arena.h"
#include "gpu/for_each.h"
#include "kernels/readout.h"

#include <gnuradio/qec/blocks/readout_discriminator.h>
#include <gnuradio/qec/blocks/readout_simulator.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <numeric>

namespace gr::qec {
namespace {

using kernels::complex_float;
using sample_rows = std::vector<std::vector<gr_complex>>;

/// The sizes of a readout, as a table with a row for each qubit gives them.
struct readout_layout {
    readout_layout(const std::string& name, const sample_rows& table,
                   std::vector<uint32_t> measured)
        : num_qubits(checked("the number of rows of " + name, table.size())),
          num_samples(
              checked("the number of samples in " + name, table[0].size(), sizeof(gr_complex)) /
              sizeof(gr_complex)),
          qubits(std::move(measured)) {
        if (qubits.empty()) {
            qubits.resize(num_qubits);
            std::iota(qubits.begin(), qubits.end(), 0);
        }
        if (const uint32_t last = std::ranges::max(qubits); last >= num_qubits)
            throw std::invalid_argument(
                fmt::format("qubit {} is measured, but {} has {} rows", last, name, num_qubits));
    }

    io_signature::sptr bit_port() const { return ports_of(port_size(qubits.size())); }
    io_signature::sptr sample_port() const {
        return ports_of(
            checked("the number of measurements", qubits.size(), num_samples * sizeof(gr_complex)));
    }

    kernels::readout_shape upload(gpu::arena& into) const {
        return {static_cast<uint32_t>(qubits.size()), static_cast<uint32_t>(num_samples),
                into.upload(qubits)};
    }

    const complex_float* upload(gpu::arena& into, const std::string& name,
                                const sample_rows& table) const {
        std::vector<complex_float> flat;
        for (const std::vector<gr_complex>& row : table) {
            if (table.size() != num_qubits || row.size() != num_samples)
                break;
            for (const gr_complex sample : row) {
                if (!std::isfinite(sample.real()) || !std::isfinite(sample.imag()))
                    throw std::invalid_argument(name + " has a sample that is not finite");
                flat.push_back({sample.real(), sample.imag()});
            }
        }
        if (flat.size() != num_qubits * num_samples)
            throw std::invalid_argument(
                fmt::format("{} must have {} rows of {} samples", name, num_qubits, num_samples));
        return into.upload(flat);
    }

    size_t num_qubits;
    size_t num_samples;
    std::vector<uint32_t> qubits;
};

class discriminator_impl final : public readout_discriminator, public gpu_sync_block {
public:
    discriminator_impl(const readout_layout& layout, const sample_rows& weights,
                       const std::vector<float>& thresholds, const stream_options& options)
        : gr::block("readout_discriminator", layout.sample_port(), layout.bit_port()),
          gpu_sync_block(options),
          d_tables(where()), d_job{layout.upload(d_tables),
                                   layout.upload(d_tables, "weights", weights),
                                   d_tables.upload(thresholds)} {}

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        d_job.samples = static_cast<const complex_float*>(inputs[0]);
        d_job.bits = static_cast<uint8_t*>(outputs[0]);
        d_job.num_shots = num_items;
        kernels::enqueue(queue(), d_job);
        return num_items;
    }

    gpu::arena d_tables;
    kernels::discrimination d_job;
};

class simulator_impl final : public readout_simulator, public gpu_sync_block {
public:
    simulator_impl(const readout_layout& layout, const sample_rows& ground,
                   const sample_rows& excited, double noise,
                   const readout_simulator_options& options)
        : gr::block("readout_simulator", layout.bit_port(), layout.sample_port()),
          gpu_sync_block(options.stream),
          d_tables(where()), d_body{layout.upload(d_tables),
                                    {layout.upload(d_tables, "ground", ground),
                                     layout.upload(d_tables, "excited", excited)},
                                    static_cast<float>(noise),
                                    given_or_fresh(options.seed)} {}

    uint64_t seed() const override { return d_body.seed; }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        constexpr size_t samples_worth_a_thread = 1 << 14;
        const size_t per_shot = size_t{d_body.shape.num_measurements} * d_body.shape.num_samples;
        d_body.bits = static_cast<const uint8_t*>(inputs[0]);
        d_body.samples = static_cast<complex_float*>(outputs[0]);
        gpu::enqueue_each(queue(), num_items * per_shot, d_body, samples_worth_a_thread);
        d_body.first_shot += num_items;
        return num_items;
    }

    gpu::arena d_tables;
    kernels::simulation_body d_body;
};

} // namespace

readout_discriminator::sptr
readout_discriminator::make(const sample_rows& weights, const std::vector<float>& thresholds,
                            const readout_discriminator_options& options) {
    const readout_layout layout("weights", weights, options.qubits);
    if (thresholds.size() != layout.num_qubits)
        throw std::invalid_argument(fmt::format("there are {} thresholds for {} rows of weights",
                                                thresholds.size(), layout.num_qubits));
    if (std::ranges::any_of(thresholds, [](float value) { return std::isnan(value); }))
        throw std::invalid_argument("a threshold is not a number");
    return gnuradio::make_block_sptr<discriminator_impl>(layout, weights, thresholds,
                                                         options.stream);
}

readout_simulator::sptr readout_simulator::make(const sample_rows& ground,
                                                const sample_rows& excited, double noise,
                                                const readout_simulator_options& options) {
    if (!(noise >= 0) || !std::isfinite(static_cast<float>(noise)))
        throw std::invalid_argument(fmt::format("noise must be 0 or more, not {}", noise));
    return gnuradio::make_block_sptr<simulator_impl>(
        readout_layout("ground", ground, options.qubits), ground, excited, noise, options);
}

} // namespace gr::qec
