// The plan and the workers of an ensemble, which runs many perturbed decoders, its members, on each
// shot and combines their solutions. Members run in stages, and a shot leaves once its answer is no
// longer in doubt. The workers own the memory for that, and enqueue the stages.

#include "decode/compose/ensemble_driver.h"

#include "decode/common/host_threads.h"
#include "decode/common/shot_selection.h"
#include "decode/common/sliced_worker.h"
#include "model/dem/error_model.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gr::qec::decode::ensemble {
namespace {

/// Owns an ensemble's schedule of members, and the model's tables on the device.
class ensemble_plan final : public plan {
public:
    ensemble_plan(schedule members, const error_model& model, const tanner_graph& graph,
                  const parameter_set& parameters, gpu::device& device)
        : d_schedule(std::move(members)), d_device(device), d_tables(device),
          d_model(upload_model(model, graph, d_tables)), d_shape{model.num_detectors,
                                                                 model.num_observables},
          d_scratch_size(step_arrays(d_model, nullptr).memory.used),
          d_max_warps(num_threads(parameters)) {
        size_t num_members = 0;
        for (const stage& each : d_schedule.stages) {
            num_members += each.num_members;
            d_max_members = std::max<size_t>(d_max_members, each.num_members);
        }
        if (d_schedule.gap)
            d_max_members = std::max<size_t>(d_max_members, gap_plan::max_stage_members);
        std::vector<std::string> kinds;
        for (const std::unique_ptr<member_plan>& kind : d_schedule.kinds)
            kinds.push_back(kind->method);
        method =
            fmt::format("up to {} {}, pooled by synthesis", num_members, fmt::join(kinds, " and "));

        num_workers = num_host_workers(parameters);
        if constexpr (util::with_cuda) {
            if (device.is_cuda()) {
                // The last stages have too few shots to fill a GPU, so several batches overlap.
                constexpr size_t gpu_workers = 4;
                constexpr size_t warps_per_processor = 32;
                constexpr size_t max_scratch_units = (size_t{64} << 20) / sizeof(scratch_unit);
                num_workers = gpu_workers;
                d_max_warps =
                    std::clamp<size_t>(max_scratch_units / d_scratch_size, 1,
                                       warps_per_processor * device.properties().num_processors);
                load_steps(device, graph.has_varying_priors);
            }
        }

        // One member for each shot of a batch takes about this long.
        constexpr double seconds_per_member = 0.05;
        const double quick_shots = seconds_per_member * d_schedule.kinds.front()->tasks_per_second;
        const size_t bytes_per_shot =
            sizeof(shot_state) +
            sizeof(uint32_t) * (d_max_members + shot_state::max_classes) * d_model.max_length();
        // Larger batches have shorter tails, so an ensemble takes twice the memory of other stages.
        batch_shots = std::min(1 + static_cast<size_t>(quick_shots),
                               slice_capacity(bytes_per_shot / 2, device));
    }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        return std::make_unique<ensemble_worker>(*this, std::min(most_shots, batch_shots));
    }

private:
    /// Enqueues the ensemble's stages for a batch, and owns the shots' states and to-do lists.
    class ensemble_worker final : public sliced_worker {
    public:
        ensemble_worker(const ensemble_plan& plan, size_t capacity)
            : sliced_worker(capacity), d_plan(plan), d_memory(plan.d_device),
              d_num_warps(std::min(plan.d_max_warps, d_capacity)), d_given(d_memory, d_capacity),
              d_lists(d_memory.zeros<uint32_t>(2 * d_capacity)),
              d_counts(d_memory.zeros<uint32_t>(plan.d_schedule.stages.size() + 1)) {
            const uint32_t max_length = plan.d_model.max_length();
            const size_t max_tasks = d_capacity * plan.d_max_members;
            d_context = {.tables = plan.d_model,
                         .states = d_memory.zeros<shot_state>(d_capacity),
                         .kept_rows = d_memory.zeros<uint32_t>(
                             d_capacity * shot_state::max_classes * max_length),
                         .scratch = d_memory.zeros<scratch_unit>(d_num_warps * plan.d_scratch_size),
                         .scratch_size = plan.d_scratch_size};
            d_solutions = {max_length, d_memory.zeros<uint32_t>(max_tasks),
                           d_memory.zeros<uint32_t>(max_tasks * max_length)};
            for (const std::unique_ptr<member_plan>& kind : plan.d_schedule.kinds)
                d_members.push_back(kind->make_worker(max_tasks));
            if (plan.d_schedule.gap)
                d_gap.emplace(*plan.d_schedule.gap, d_context, d_solutions,
                              plan.d_schedule.stages.front().rule, d_capacity, d_memory);
        }

        size_t most_shots() const override {
            size_t limit = d_gap ? d_gap->most_shots() : SIZE_MAX;
            for (const std::unique_ptr<member_worker>& kind : d_members)
                limit = std::min(limit, kind->most_shots());
            return limit;
        }

    private:
        void enqueue_slice(gpu::queue& queue, const batch& whole, size_t first,
                           size_t count) override {
            const std::vector<stage>& stages = d_plan.d_schedule.stages;
            batch slice = d_plan.d_shape.slice(whole, first, count);
            if (whole.todo.shots != nullptr)
                slice.todo = d_given.enqueue(queue, whole, first, count, every_shot{});
            queue.fill(d_counts, 0, sizeof(uint32_t) * (stages.size() + 1));
            const batch given = slice;
            const bool finds_gap = d_gap && given.gap != nullptr;
            if (finds_gap)
                queue.fill(d_context.states, 0, sizeof(shot_state) * count);
            enqueue_step(queue, screen_step{context_for(slice, 0)});
            for (size_t index = 0; index < stages.size(); ++index) {
                const stage& next = stages[index];
                slice.todo = {list_for(index), d_counts + index};
                d_members[next.kind]->enqueue(
                    queue, {slice, next.first_member, next.num_members, d_solutions});
                gpu::enqueue_each(queue, 1, drop_if_stopped{slice.stop, d_counts + index});
                enqueue_step(queue,
                             pool_step{context_for(slice, index + 1), d_solutions, next.num_members,
                                       next.rule, index + 1 == stages.size()});
            }
            if (finds_gap)
                d_gap->enqueue(queue, given,
                               [&](const gap_step& step) { enqueue_step(queue, step); });
        }

        uint32_t* list_for(size_t stage_index) const {
            return d_lists + stage_index % 2 * d_capacity;
        }

        /// The context of a step on those shots, which writes the to-do list of that stage.
        step_context context_for(const batch& shots, size_t stage_index) const {
            step_context context = d_context;
            context.shots = shots;
            context.next_shots = list_for(stage_index);
            context.next_count = d_counts + stage_index;
            return context;
        }

        template <class Step>
        void enqueue_step(gpu::queue& queue, const Step& step) const {
            if constexpr (util::with_cuda)
                if (queue.owner().is_cuda())
                    return launch_step(queue, std::min(d_num_warps, step.shots.num_shots), step);
            queue.run([step, num_threads = d_num_warps] {
                constexpr size_t shots_worth_a_thread = 64;
                util::parallel_for(num_to_do(step.shots), shots_worth_a_thread, num_threads,
                                   [&](size_t thread, size_t position) {
                                       if (!step.shots.stop.raised())
                                           step.template run<gpu::warp_lanes>(thread, position);
                                   });
            });
        }

        const ensemble_plan& d_plan;
        gpu::arena d_memory;
        /// The warps or host threads that have scratch memory for the ensemble's own steps.
        const size_t d_num_warps;
        /// The part of the caller's to-do list that lies in the slice.
        const shot_selection d_given;
        /// Two to-do lists, which the stages use in turn, and the length of each stage's list.
        uint32_t* const d_lists;
        uint32_t* const d_counts;
        /// The fields that are the same in every step.
        step_context d_context{};
        solution_rows d_solutions{};
        /// A worker for each kind of member.
        std::vector<std::unique_ptr<member_worker>> d_members;
        std::optional<gap_worker> d_gap;
    };

    const schedule d_schedule;
    gpu::device& d_device;
    gpu::arena d_tables;
    const model_view d_model;
    const batch_shape d_shape;
    /// The scratch units of one warp, and the most warps or host threads that a step uses.
    const size_t d_scratch_size;
    size_t d_max_warps;
    /// The most members in one stage.
    size_t d_max_members = 0;
};

} // namespace

std::unique_ptr<plan> make_plan(schedule members, const error_model& model,
                                const tanner_graph& graph, const parameter_set& parameters,
                                gpu::device& device) {
    return std::make_unique<ensemble_plan>(std::move(members), model, graph, parameters, device);
}

} // namespace gr::qec::decode::ensemble
