// Implements the readout_priors block, which turns the reliabilities of a shot's measurements into
// the probabilities of the errors that misread them.

#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "gpu/arena.h"
#include "gpu/for_each.h"
#include "kernels/soft_readout.h"
#include "model/dem/misread_errors.h"
#include "model/dem/model_data.h"

#include <gnuradio/qec/blocks/readout_priors.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <cmath>

namespace gr::qec {
namespace {

/// Returns, for each reliability, the probability that the bit is wrong.
std::vector<float> misread_probabilities() {
    std::vector<float> probabilities(UINT8_MAX + 1);
    for (int reliability = 0; reliability <= UINT8_MAX; ++reliability)
        probabilities[reliability] = static_cast<float>(
            1 / (1 + std::exp(reliability / kernels::reliability_steps_per_nat)));
    return probabilities;
}

misread_errors misread_errors_of(const circuit& source, const std::optional<model>& decoded) {
    return find_misread_errors(source, decoded.value_or(model::from_circuit(source)));
}

/// Uploads the map from measurements to errors once, and enqueues one kernel for each call of
/// work().
class readout_priors_impl final : public readout_priors, public gpu_sync_block {
public:
    readout_priors_impl(const circuit& source, const misread_errors& found,
                        const stream_options& options)
        : gr::block("readout_priors", ports_of(source.num_measurements()),
                    ports_of(found.errors.size() * sizeof(float))),
          gpu_sync_block(options), d_source_file(origin_of(source)), d_varying(found.errors),
          d_tables(where()), d_body{d_tables.upload(found.measurements),
                                    d_tables.upload(std::vector<float>(found.other_causes.begin(),
                                                                       found.other_causes.end())),
                                    d_tables.upload(misread_probabilities()), found.errors.size(),
                                    source.num_measurements()} {}

    std::vector<uint32_t> varying() const override { return d_varying; }

private:
    void acquire() override { claim_file(*this, d_source_file); }

    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        // On the host back end, fewer priors than this are not worth another thread.
        constexpr size_t priors_per_host_task = 1 << 16;
        d_body.reliabilities = static_cast<const uint8_t*>(inputs[0]);
        d_body.priors = static_cast<float*>(outputs[0]);
        gpu::enqueue_each(queue(), num_items * d_body.num_varying, d_body, priors_per_host_task);
        return num_items;
    }

    /// The circuit's file, which no sink of the flowgraph may overwrite.
    std::optional<file_identity> d_source_file;
    const std::vector<uint32_t> d_varying;
    /// Owns the device copies of the kernel's tables.
    gpu::arena d_tables;
    /// The kernel's arguments. They point into d_tables, and work() fills in each call's buffers.
    kernels::readout_priors_body d_body;
};

} // namespace

readout_priors::sptr readout_priors::make(const circuit& circuit,
                                          const readout_priors_options& options) {
    return gnuradio::make_block_sptr<readout_priors_impl>(
        circuit, misread_errors_of(circuit, options.model), options.stream);
}

std::vector<uint32_t> readout_priors::varying_errors(const circuit& circuit,
                                                     const std::optional<qec::model>& model) {
    return misread_errors_of(circuit, model).errors;
}

} // namespace gr::qec
