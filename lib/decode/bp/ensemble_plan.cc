// The plan of a Relay-BP ensemble. Member 0 decodes the whole batch. Each other member then decodes
// only the shots on which the members can differ, and replaces the results that it improves. All of
// this is enqueued at once, so the host never waits.

#include "decode/bp/ensemble_plan.h"

#include "decode/bp/ensemble.h"
#include "decode/common/shot_selection.h"

#include <fmt/format.h>

namespace gr::qec::decode::bp {
namespace {

/// Runs the plan of a single member once for each member.
class ensemble_plan final : public plan_with_device_decoder {
public:
    ensemble_plan(std::unique_ptr<plan> inner, const problem& problem, gpu::device& device)
        : d_inner(std::move(inner)), d_device(device), d_ensemble(ensemble::of(problem)),
          d_has_marginals(problem.writes_marginals) {
        method = fmt::format("{}, with {} ensemble members", d_inner->method, problem.num_members);
        num_workers = d_inner->num_workers;
        batch_shots = d_inner->batch_shots;
    }

    std::unique_ptr<worker> make_worker(size_t max_shots) const override {
        return std::make_unique<ensemble_worker>(*this, max_shots);
    }

    /// The inner plan's device decoder already runs all the members.
    std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& one_shot) const override {
        return device_decoder_of(*d_inner, one_shot);
    }

private:
    /// Runs the ensemble's members on a batch one after another, and keeps each shot's best result.
    class ensemble_worker final : public worker {
    public:
        ensemble_worker(const ensemble_plan& plan, size_t max_shots)
            : d_first(plan.d_inner->make_worker(max_shots)),
              d_others(plan.d_inner->make_worker(max_shots)), d_memory(plan.d_device),
              d_ensemble(plan.d_ensemble.with_capacity(max_shots, d_memory, plan.d_has_marginals)),
              d_scratch_outputs(plan.d_ensemble.with_capacity(max_shots, d_memory).results),
              d_undecided(d_memory, max_shots) {}

        size_t most_shots() const override { return d_first->most_shots(); }

        void enqueue(gpu::queue& queue, const batch& shots) override {
            batch best = shots;
            best.status = best.status != nullptr ? best.status : d_scratch_outputs.status;
            best.iterations =
                best.iterations != nullptr ? best.iterations : d_scratch_outputs.iterations;
            d_first->enqueue(queue, best);
            best.todo = d_undecided.enqueue(
                queue, shots, 0, shots.num_shots,
                needs_other_members{best.iterations, d_ensemble.common_iterations});
            batch member_batch = d_ensemble.results;
            member_batch.num_shots = shots.num_shots;
            member_batch.detectors = shots.detectors;
            member_batch.prior_llrs = shots.prior_llrs;
            member_batch.num_prior_llrs = shots.num_prior_llrs;
            member_batch.todo = best.todo;
            member_batch.stop = shots.stop;
            for (member_batch.chain = 1; member_batch.chain < d_ensemble.num_members;
                 ++member_batch.chain) {
                d_others->enqueue(queue, member_batch);
                gpu::enqueue_each(queue, shots.num_shots, keep_winners{d_ensemble, best});
            }
        }

    private:
        /// Member 0 has a worker of its own, so that its timings are those of whole batches.
        const std::unique_ptr<worker> d_first;
        const std::unique_ptr<worker> d_others;
        gpu::arena d_memory;
        const ensemble d_ensemble;
        /// Holds member 0's status and iterations if the batch does not ask for them.
        const batch d_scratch_outputs;
        /// Lists the shots that the other members decode.
        const shot_selection d_undecided;
    };

    const std::unique_ptr<plan> d_inner;
    gpu::device& d_device;
    const ensemble d_ensemble;
    const bool d_has_marginals;
};

} // namespace

/// The problem's ensemble, with no scratch memory yet.
ensemble ensemble::of(const problem& problem) {
    const size_t observable_bytes = problem.syndrome_map.deterministic_observables.size();
    const schedule& legs = problem.legs;
    // Unless the first leg is the same for all members, and ends a shot that it solves, even a
    // short shot can differ between members.
    const bool first_leg_decides = legs.starts_with_gamma0 && legs.solutions_needed_after(0) <= 1;
    return {problem.num_members, first_leg_decides ? legs.iterations_of(0) : 0,
            static_cast<uint32_t>(observable_bytes), problem.num_errors};
}

/// Returns a copy whose `results` has `count` entries, allocated from `memory`.
ensemble ensemble::with_capacity(size_t count, gpu::arena& memory, bool has_marginals) const {
    ensemble result = *this;
    field_set outputs{"observables", "status", "weight", "iterations"};
    if (has_marginals)
        outputs.add("marginals");
    result.results =
        batch_shape{0, size_t{8} * observable_bytes, num_errors}.allocate(memory, outputs, count);
    return result;
}

std::unique_ptr<plan> make_ensemble_plan(std::unique_ptr<plan> inner, const problem& problem,
                                         gpu::device& device) {
    if (problem.num_members == 1)
        return inner;
    return std::make_unique<ensemble_plan>(std::move(inner), problem, device);
}

} // namespace gr::qec::decode::bp
