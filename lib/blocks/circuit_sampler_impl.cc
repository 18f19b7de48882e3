// Implements the circuit_sampler block, a source that samples a Stim circuit on the CPU.

#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "blocks/replacement.h"
#include "blocks/seed.h"
#include "blocks/shot_budget.h"
#include "model/dem/model_data.h"
#include "model/sample/stim_sampler.h"
#include "stream/cpu_block.h"

#include <gnuradio/qec/blocks/circuit_sampler.h>

namespace gr::qec {
namespace {

/// Returns the block's outputs: the raw measurements alone if the options ask for them, and
/// otherwise the detectors and an optional port for the observables.
io_signature::sptr output_ports(const circuit& source, const circuit_sampler_options& options) {
    if (options.measurements)
        return ports_of(packed_itemsize(source.num_measurements()));
    return listed_ports(
        {packed_itemsize(source.num_detectors()), packed_itemsize(source.num_observables())}, 1);
}

/// Says how many bits the block's outputs have. Circuits that it describes alike fit the same
/// block.
std::string describe_outputs(const circuit& source, bool gives_measurements) {
    return gives_measurements ? fmt::format("{} measurements", source.num_measurements())
                              : fmt::format("{} detectors and {} observables",
                                            source.num_detectors(), source.num_observables());
}

/// Has a stim_sampler write shots into the output buffers, until `num_shots` have been produced.
class circuit_sampler_impl final : public circuit_sampler, public stream::cpu_block {
public:
    circuit_sampler_impl(const circuit& source, const circuit_sampler_options& options)
        : gr::block("circuit_sampler", no_ports(), output_ports(source, options)),
          d_source_file(origin_of(source)), d_seed(seed_or_random(options.seed)),
          d_gives_measurements(options.measurements),
          d_outputs(describe_outputs(source, d_gives_measurements)),
          d_sampler(std::make_unique<stim_sampler>(source, d_seed, d_gives_measurements)),
          d_budget(options.num_shots) {}

    uint64_t seed() const override { return d_seed; }

    void set_circuit(const circuit& source) override {
        if (const std::string outputs = describe_outputs(source, d_gives_measurements);
            outputs != d_outputs)
            throw std::invalid_argument(fmt::format(
                "the new circuit has {}, but the sampler gives {}", outputs, d_outputs));
        d_next.offer(std::make_unique<stim_sampler>(source, d_seed, d_gives_measurements));
    }

private:
    void acquire() override { claim_file(*this, d_source_file); }

    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star& outputs) override {
        if (std::unique_ptr<stim_sampler> next = d_next.take()) {
            next->continue_after(*d_sampler);
            d_sampler = std::move(next);
        }
        const size_t max_shots = d_budget.allowed(num_items);
        if (max_shots == 0)
            return WORK_DONE;
        return d_budget.spend(d_sampler->sample(static_cast<uint8_t*>(outputs[0]),
                                                optional_output(outputs, 1), max_shots));
    }

    /// The file that the circuit was read from, if any. It is claimed so that no sink overwrites
    /// it.
    std::optional<file_identity> d_source_file;
    uint64_t d_seed;
    const bool d_gives_measurements;
    /// What describe_outputs() says of every circuit that the block samples.
    const std::string d_outputs;
    std::unique_ptr<stim_sampler> d_sampler;
    replacement<stim_sampler> d_next;
    /// Counts shots towards the `num_shots` limit.
    shot_budget d_budget;
};

} // namespace

circuit_sampler::sptr circuit_sampler::make(const circuit& circuit,
                                            const circuit_sampler_options& options) {
    return gnuradio::make_block_sptr<circuit_sampler_impl>(circuit, options);
}

} // namespace gr::qec
