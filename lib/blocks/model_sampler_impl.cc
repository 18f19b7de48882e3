// Implements the model_sampler block, a source that samples a detector error model on the GPU.

#include "blocks/control_port.h"
#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "blocks/replacement.h"
#include "blocks/seed.h"
#include "blocks/shot_budget.h"
#include "model/dem/other_priors.h"
#include "model/sample/circuit_noise.h"
#include "model/sample/error_sampler.h"

#include <gnuradio/qec/blocks/model_sampler.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

/// Enqueues one batch of an error_sampler for each call of work(). Random numbers are keyed by the
/// seed and the shot's number, so the shots do not depend on how they are batched.
class model_sampler_impl final : public model_sampler, public gpu_sync_block {
public:
    model_sampler_impl(const model& source, const model_sampler_options& options)
        : gr::block("model_sampler", no_ports(),
                    listed_ports({packed_itemsize(source.num_detectors()),
                                  packed_itemsize(source.num_observables())},
                                 1)),
          gpu_sync_block(options.stream), d_source_file(model_data::of(source).origin),
          d_seed(seed_or_random(options.seed)), d_is_exact(options.exact),
          d_sampler(sampler_for(source)), d_budget(options.num_shots), d_model(source) {
        add_vector_port(*this, "priors",
                        [this](const std::vector<double>& priors) { set_priors(priors); });
    }

    uint64_t seed() const override { return d_seed; }

    void set_model(const model& source) override {
        const std::lock_guard lock(d_setter_mutex);
        if (source.num_detectors() != d_model.num_detectors() ||
            source.num_observables() != d_model.num_observables())
            throw std::invalid_argument(
                fmt::format("the new model has {} detectors and {} observables, but the sampler "
                            "gives {} and {}",
                            source.num_detectors(), source.num_observables(),
                            d_model.num_detectors(), d_model.num_observables()));
        sample_next(source);
    }

    void set_priors(const std::vector<double>& priors) override {
        const std::lock_guard lock(d_setter_mutex);
        sample_next(with_priors(d_model, priors));
    }

private:
    std::unique_ptr<error_sampler> sampler_for(const model& source) {
        const circuit_noise noise = d_is_exact ? noise_of(source) : circuit_noise{source, {}};
        return std::make_unique<error_sampler>(
            where(), model_data::of(noise.independent).get_error_model(), noise.channels);
    }

    /// Builds the model's tables, for work() to take. The caller holds d_setter_mutex.
    void sample_next(const model& source) {
        d_next.offer(sampler_for(source));
        d_model = source;
    }

    void acquire() override { claim_file(*this, d_source_file); }

    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star& outputs) override {
        // The old tables are freed only once the batches that read them have finished.
        if (d_next.is_waiting()) {
            if (!finish_queue())
                return 0;
            d_sampler = d_next.take();
        }
        const size_t count = std::min(d_budget.allowed(num_items), d_sampler->batch_shots());
        if (count == 0)
            return WORK_DONE;
        d_sampler->enqueue(queue(), {.seed = d_seed,
                                     .first_shot = d_budget.spent(),
                                     .num_shots = count,
                                     .detectors = static_cast<uint8_t*>(outputs[0]),
                                     .observables = optional_output(outputs, 1)});
        return d_budget.spend(count);
    }

    /// The file that the model came from, if any. It is claimed so that no sink overwrites it.
    std::optional<file_identity> d_source_file;
    const uint64_t d_seed;
    /// Whether a circuit's disjoint channels are sampled as they are.
    const bool d_is_exact;
    std::unique_ptr<error_sampler> d_sampler;
    /// Counts shots towards the `num_shots` limit.
    shot_budget d_budget;
    /// Lets one setter run at a time, and guards d_model.
    std::mutex d_setter_mutex;
    /// The model whose errors set_priors() refers to.
    model d_model;
    replacement<error_sampler> d_next;
};

} // namespace

model_sampler::sptr model_sampler::make(const model& model, const model_sampler_options& options) {
    return gnuradio::make_block_sptr<model_sampler_impl>(model, options);
}

} // namespace gr::qec
