#include "decode/bp/ensemble_plan.h"

#include "decode/bp/ensemble.h"
#include "gpu/for_each.h"

#include <fmt/format.h>

namespace gr::qec::decode::bp {
namespace {

class race_plan final : public plan_with_core {
public:
    race_plan(std::unique_ptr<plan> inner, const problem& problem, gpu::device& device)
        : d_inner(std::move(inner)), d_device(device), d_chains(race::of(problem)),
          d_detector_bytes(problem.frame.detector_bytes) {
        method = fmt::format("{}, in {} chains", d_inner->method, problem.num_chains);
        num_workers = d_inner->num_workers;
        batch_shots = d_inner->batch_shots;
    }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        return std::make_unique<race_worker>(*this, most_shots);
    }

    std::unique_ptr<core_holder> make_core(const batch& one_shot) const override {
        return core_of(*d_inner, one_shot);
    }

private:
    class race_worker final : public worker {
    public:
        race_worker(const race_plan& plan, size_t most_shots)
            : d_first(plan.d_inner->make_worker(most_shots)),
              d_others(plan.d_inner->make_worker(most_shots)), d_memory(plan.d_device),
              d_chains(plan.d_chains.with_room(most_shots, d_memory)),
              d_detector_bytes(plan.d_detector_bytes),
              d_spare(plan.d_chains.with_room(most_shots, d_memory).results),
              d_contested(d_memory.zeros<uint8_t>(most_shots * d_detector_bytes)) {}

        size_t most_shots() const override { return d_first->most_shots(); }

        void enqueue(gpu::queue& queue, const batch& shots) override {
            batch best = shots;
            best.status = best.status != nullptr ? best.status : d_spare.status;
            best.iterations = best.iterations != nullptr ? best.iterations : d_spare.iterations;
            d_first->enqueue(queue, best);
            gpu::enqueue_each(queue, shots.num_shots * d_detector_bytes,
                              keep_contested{d_chains, best, d_contested, d_detector_bytes});
            batch rival = d_chains.results;
            rival.num_shots = shots.num_shots;
            rival.detectors = d_contested;
            rival.stop = shots.stop;
            for (rival.chain = 1; rival.chain < d_chains.num_chains; ++rival.chain) {
                d_others->enqueue(queue, rival);
                gpu::enqueue_each(queue, shots.num_shots, keep_winners{d_chains, best});
            }
        }

    private:
        /// Apart, so that it knows the cost of whole batches.
        const std::unique_ptr<worker> d_first;
        const std::unique_ptr<worker> d_others;
        gpu::arena d_memory;
        const race d_chains;
        const size_t d_detector_bytes;
        const batch d_spare;
        uint8_t* const d_contested;
    };

    const std::unique_ptr<plan> d_inner;
    gpu::device& d_device;
    const race d_chains;
    const size_t d_detector_bytes;
};

} // namespace

race race::of(const problem& problem) {
    const size_t observable_bytes = problem.frame.certain_observables.size();
    const schedule& legs = problem.legs;
    // Otherwise even a short shot may have had a second leg.
    const bool first_leg_decides = legs.starts_with_gamma0 && legs.enough_after(0) <= 1;
    return {problem.num_chains, first_leg_decides ? legs.iterations_of(0) : 0,
            static_cast<uint32_t>(observable_bytes)};
}

race race::with_room(size_t count, gpu::arena& memory) const {
    race made = *this;
    made.results = {.observables = memory.zeros<uint8_t>(count * observable_bytes),
                    .status = memory.zeros<uint8_t>(count),
                    .weight = memory.zeros<double>(count),
                    .iterations = memory.zeros<uint32_t>(count)};
    return made;
}

std::unique_ptr<plan> make_race_plan(std::unique_ptr<plan> inner, const problem& problem,
                                     gpu::device& device) {
    return std::make_unique<race_plan>(std::move(inner), problem, device);
}

} // namespace gr::qec::decode::bp
