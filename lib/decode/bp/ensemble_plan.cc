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
class race_plan final : public plan_with_core {
public:
    race_plan(std::unique_ptr<plan> inner, const problem& problem, gpu::device& device)
        : d_inner(std::move(inner)), d_device(device), d_chains(race::of(problem)),
          d_has_marginals(problem.writes_marginals) {
        method = fmt::format("{}, in {} chains", d_inner->method, problem.num_chains);
        num_workers = d_inner->num_workers;
        batch_shots = d_inner->batch_shots;
    }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        return std::make_unique<race_worker>(*this, most_shots);
    }

    /// The inner plan's device decoder already runs all the members.
    std::unique_ptr<core_holder> make_core(const batch& one_shot) const override {
        return core_of(*d_inner, one_shot);
    }

private:
    class race_worker final : public worker {
    public:
        race_worker(const race_plan& plan, size_t most_shots)
            : d_first(plan.d_inner->make_worker(most_shots)),
              d_others(plan.d_inner->make_worker(most_shots)), d_memory(plan.d_device),
              d_chains(plan.d_chains.with_room(most_shots, d_memory, plan.d_has_marginals)),
              d_spare(plan.d_chains.with_room(most_shots, d_memory).results),
              d_contested(d_memory, most_shots) {}

        size_t most_shots() const override { return d_first->most_shots(); }

        void enqueue(gpu::queue& queue, const batch& shots) override {
            batch best = shots;
            best.status = best.status != nullptr ? best.status : d_spare.status;
            best.iterations = best.iterations != nullptr ? best.iterations : d_spare.iterations;
            d_first->enqueue(queue, best);
            best.todo = d_contested.enqueue(
                queue, shots, 0, shots.num_shots,
                needs_other_members{best.iterations, d_chains.common_iterations});
            batch rival = d_chains.results;
            rival.num_shots = shots.num_shots;
            rival.detectors = shots.detectors;
            rival.todo = best.todo;
            rival.stop = shots.stop;
            for (rival.chain = 1; rival.chain < d_chains.num_chains; ++rival.chain) {
                d_others->enqueue(queue, rival);
                gpu::enqueue_each(queue, shots.num_shots, keep_winners{d_chains, best});
            }
        }

    private:
        /// Member 0 has a worker of its own, so that its timings are those of whole batches.
        const std::unique_ptr<worker> d_first;
        const std::unique_ptr<worker> d_others;
        gpu::arena d_memory;
        const race d_chains;
        /// Holds member 0's status and iterations if the batch does not ask for them.
        const batch d_spare;
        /// Lists the shots that the other members decode.
        const shot_selection d_contested;
    };

    const std::unique_ptr<plan> d_inner;
    gpu::device& d_device;
    const race d_chains;
    const bool d_has_marginals;
};

} // namespace

race race::of(const problem& problem) {
    const size_t observable_bytes = problem.frame.certain_observables.size();
    const schedule& legs = problem.legs;
    // Unless the first leg is the same for all members, and ends a shot that it solves, even a
    // short shot can differ between members.
    const bool first_leg_decides = legs.starts_with_gamma0 && legs.enough_after(0) <= 1;
    return {problem.num_chains, first_leg_decides ? legs.iterations_of(0) : 0,
            static_cast<uint32_t>(observable_bytes), problem.num_errors};
}

race race::with_room(size_t count, gpu::arena& memory, bool has_marginals) const {
    race made = *this;
    field_set outputs{"observables", "status", "weight", "iterations"};
    if (has_marginals)
        outputs.add("marginals");
    made.results =
        batch_shape{0, size_t{8} * observable_bytes, num_errors}.allocate(memory, outputs, count);
    return made;
}

std::unique_ptr<plan> make_race_plan(std::unique_ptr<plan> inner, const problem& problem,
                                     gpu::device& device) {
    if (problem.num_chains == 1)
        return inner;
    return std::make_unique<race_plan>(std::move(inner), problem, device);
}

} // namespace gr::qec::decode::bp
