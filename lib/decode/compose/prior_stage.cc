// The plan and the worker of the stage around a decoder whose priors vary from shot to shot. The
// stage checks each shot's priors and prepares the decoder's inputs from them. Afterwards, it
// corrects the outputs for the errors with p > 0.5, which it took as having happened.

#include "decode/compose/prior_stage.h"

#include "decode/api/model_parameters.h"
#include "decode/common/host_threads.h"
#include "decode/common/merged_priors_tables.h"
#include "decode/common/shot_selection.h"
#include "decode/common/sliced_worker.h"
#include "decode/compose/prior_steps.h"

#include <fmt/format.h>

namespace gr::qec::decode {
namespace {

/// Uploads the detectors and the observables that each varying error flips. A target that is listed
/// twice cancels.
void upload_flips(const error_model& model, prior_tables& tables, gpu::arena& into) {
    util::csr_matrix detectors;
    util::csr_matrix observables;
    for (const uint32_t error : model.varying) {
        const auto written = model.written.targets[error];
        std::vector<uint32_t> targets(written.begin(), written.end());
        std::erase(targets, written_errors::separator);
        std::ranges::sort(targets);
        detectors.push_back(model.detectors_of(targets));
        observables.push_back(model.observables_of(targets));
    }
    tables.detectors = into.upload(detectors);
    tables.observables = into.upload(observables);
}

/// Returns the entries of the output `errors` that each varying error is made of.
util::csr_matrix output_errors_of(const error_model& decoded, bool are_parts) {
    util::csr_matrix entries;
    for (const uint32_t error : decoded.varying) {
        const uint32_t& whole = decoded.written.merged[error];
        entries.push_back(are_parts ? decoded.written.components[error]
                                    : std::span(&whole, whole == written_errors::no_error ? 0 : 1));
    }
    return entries;
}

/// Uploads the tables from which the decoder's log-likelihood ratios are made.
void upload_errors(const error_model& decoded, prior_tables& tables, gpu::arena& into) {
    std::vector<uint8_t> is_detected;
    for (size_t error = 0; error < decoded.errors.size(); ++error)
        is_detected.push_back(decoded.detectors_of(decoded.errors.effects[error]).empty() ? 0 : 1);
    tables.num_llrs = decoded.errors.size();
    tables.errors = merged_priors_tables::of_errors(decoded).upload(into);
    tables.is_detected = into.upload(is_detected);
}

/// Builds the tables that the steps before and after the decoder `inner` read, in the arena's
/// memory. `heralded` is null for a model without heralds.
prior_tables upload_tables(const prepared& inner, const model& source,
                           const parameter_set& parameters, const heralded_model* heralded,
                           gpu::arena& into) {
    const error_model& whole = model_data::of(source).get_error_model();
    const error_model decoded = model_to_decode(source, parameters, std::nullopt).model;
    const auto num_varying = static_cast<uint32_t>(whole.varying.size());
    prior_tables tables{.detector_bytes = static_cast<uint32_t>(source.detector_bytes()),
                        .observable_bytes = static_cast<uint32_t>(source.observable_bytes()),
                        .num_output_errors = static_cast<uint32_t>(inner.shape.num_errors),
                        .num_given = num_varying,
                        .num_varying = num_varying};
    if (heralded != nullptr) {
        tables.num_given -= heralded->heralds.size();
        tables.heralds = into.upload(heralded->heralds);
        tables.shares = {into.upload(heralded->shares.fixed),
                         into.upload(heralded->shares.columns)};
        tables.totals = {into.upload(heralded->totals.fixed),
                         into.upload(heralded->totals.columns)};
    }
    upload_flips(whole, tables, into);
    tables.output_errors = into.upload(
        output_errors_of(decoded, inner.kind->chooses_parts && decoded.is_decomposed()));
    if (inner.kind->reads_priors == decoder_type::priors_as::llrs)
        upload_errors(decoded, tables, into);
    return tables;
}

/// Wraps a decoder's plan, and owns the tables of the steps that run before and after that decoder.
class prior_stage_plan final : public plan {
public:
    prior_stage_plan(const prepared& inner, const model& source, const parameter_set& parameters,
                     const heralded_model* heralded)
        : d_inner(inner.plan), d_device(*inner.device), d_num_threads(num_threads(parameters)),
          d_arena(d_device), d_tables(upload_tables(inner, source, parameters, heralded, d_arena)),
          d_shape(inner.shape) {
        d_shape.num_varying = d_tables.num_given;
        if constexpr (util::with_cuda)
            if (d_device.is_cuda())
                load_prior_steps(d_device);
        if (heralded != nullptr)
            method = "priors from heralds, then ";
        if (d_tables.num_given > 0)
            method = fmt::format("{} priors for each shot, then {}", d_tables.num_given, method);
        method += d_inner->method;
        // Each batch in flight has its rows of priors, so few are in flight.
        constexpr size_t max_workers = 4;
        num_workers = std::min(d_inner->num_workers, max_workers);
        const size_t bytes_per_shot = d_tables.detector_bytes + sizeof(double) * d_tables.num_llrs +
                                      sizeof(float) * d_tables.num_varying;
        batch_shots = std::min(d_inner->batch_shots, slice_capacity(bytes_per_shot, d_device));
    }

    const batch_shape& shape() const { return d_shape; }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        return std::make_unique<prior_worker>(*this, std::min(most_shots, batch_shots));
    }

private:
    /// Owns the decoder's inputs, which the first step writes.
    class prior_worker final : public sliced_worker {
    public:
        prior_worker(const prior_stage_plan& plan, size_t capacity)
            : sliced_worker(capacity), d_plan(plan), d_inner(plan.d_inner->make_worker(d_capacity)),
              d_memory(plan.d_device), d_selection(d_memory, d_capacity),
              d_findings(d_memory.zeros<prior_step::finding>(d_capacity)) {
            const prior_tables& tables = plan.d_tables;
            d_inputs.detectors = d_memory.zeros<uint8_t>(d_capacity * tables.detector_bytes);
            if (tables.num_varying > tables.num_given)
                d_inputs.priors = d_memory.zeros<float>(d_capacity * tables.num_varying);
            if (tables.num_llrs > 0)
                d_inputs.prior_llrs = d_memory.zeros<double>(d_capacity * tables.num_llrs);
        }

        size_t most_shots() const override { return d_inner->most_shots(); }

    private:
        void enqueue_slice(gpu::queue& queue, const batch& whole, size_t first,
                           size_t count) override {
            const prior_tables& tables = d_plan.d_tables;
            if (whole.priors == nullptr && tables.num_given > 0)
                throw std::logic_error("a decoder with varying priors was given none");
            batch outer = d_plan.d_shape.slice(whole, first, count);
            if (whole.todo.shots != nullptr)
                outer.todo = d_selection.enqueue(queue, whole, first, count, every_shot{});
            batch inner = outer;
            inner.detectors = d_inputs.detectors;
            inner.priors = d_inputs.priors != nullptr ? d_inputs.priors : outer.priors;
            inner.prior_llrs = d_inputs.prior_llrs;
            inner.num_prior_llrs = tables.num_llrs;
            const prior_step step{tables, outer, inner, d_findings};
            enqueue_step(queue, step_before_decoder{step});
            d_inner->enqueue(queue, inner);
            enqueue_step(queue, step_after_decoder{step});
        }

        template <class Step>
        void enqueue_step(gpu::queue& queue, const Step& step) const {
            if constexpr (util::with_cuda)
                if (queue.owner().is_cuda())
                    return launch_prior_step(queue, step);
            queue.run([step, num_threads = d_plan.d_num_threads] {
                constexpr size_t entries_worth_a_thread = 1 << 17;
                const size_t entries = 1 + step.tables.num_varying + step.tables.num_llrs;
                for_each_shot(step.outer, 1 + entries_worth_a_thread / entries, num_threads,
                              [&](size_t /*thread*/, size_t shot) { step(one_thread{}, shot); });
            });
        }

        const prior_stage_plan& d_plan;
        const std::unique_ptr<worker> d_inner;
        gpu::arena d_memory;
        const shot_selection d_selection;
        prior_step::finding* const d_findings;
        /// Scratch arrays for the inner decoder's inputs. The array `priors` is null unless heralds
        /// add to the caller's priors.
        batch d_inputs{};
    };

    const std::shared_ptr<const plan> d_inner;
    gpu::device& d_device;
    const size_t d_num_threads;
    gpu::arena d_arena;
    const prior_tables d_tables;
    batch_shape d_shape;
};

} // namespace

prepared with_prior_stage(prepared inner, const model& source, const parameter_set& parameters,
                          const heralded_model* heralded) {
    const auto planned = std::make_shared<prior_stage_plan>(inner, source, parameters, heralded);
    inner.plan = planned;
    inner.shape = planned->shape();
    return inner;
}

} // namespace gr::qec::decode
