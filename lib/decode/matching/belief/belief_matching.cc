// The parameters, the plan and the worker of the decoder `belief_matching`. It has two stages: the
// one in propagation.h writes a row of weights for each shot, and the local search matches on them.

#include "decode/matching/belief/belief_matching.h"

#include "decode/api/model_parameters.h"
#include "decode/common/host_threads.h"
#include "decode/common/shot_selection.h"
#include "decode/common/sliced_worker.h"
#include "decode/common/teams.h"
#include "decode/matching/belief/kernel.h"
#include "decode/matching/belief/propagation_tables.h"
#include "decode/matching/boundary_sides.h"
#include "decode/matching/workers.h"
#include "decode/pymatching/graph.h"
#include "model/dem/basis_split.h"

#include <fmt/format.h>

namespace gr::qec::decode {
namespace matching::belief {
namespace {

/// With more detectors, a path of the heaviest edges could overflow a radius.
constexpr size_t max_detectors = INT32_MAX / (2 * phi_tables::max_edge_llr);

std::string why_refused(const model& model) {
    if (model.num_detectors() > max_detectors)
        return fmt::format(
            "it has {} detectors, and the limit is {}. Use matching, or decode in windows.",
            model.num_detectors(), max_detectors);
    return why_not_matchable(model);
}

/// The plan of belief matching. It owns the tables of belief propagation and those of the matcher.
class belief_plan final : public plan {
public:
    belief_plan(const error_model& model, const parameter_set& parameters, const field_set& wanted,
                gpu::device& device)
        : d_device(device), d_num_threads(num_threads(parameters)),
          d_arena(device), d_shape{model.num_detectors, model.num_observables, 0,
                                   model.varying.size()},
          d_tables(model, matching_edges(model, parameters),
                   {.finds_gap = wanted.has("gap"), .own_weight_scale = 2 * llr_steps}, device),
          d_workers(d_tables, d_num_threads, device),
          d_problem(upload_propagation(model, d_tables.view().syndrome_map,
                                       parameters.get<int64_t>("bp_iterations"), d_arena)) {
        if constexpr (util::with_cuda)
            if (device.is_cuda())
                d_launch = plan_launch<batch_tasks>(device, d_problem);
        method =
            fmt::format("{} sum-product iterations in {} layers, then blossoms on a local search",
                        d_problem.num_iterations, d_problem.num_layers);
        // On the host, a thread's share of a batch takes some tens of milliseconds.
        constexpr size_t updates_per_thread = 1 << 23;
        const size_t updates = size_t{d_problem.num_iterations} * d_problem.num_slots + 1;
        batch_shots =
            std::min(device.is_cuda() ? d_workers.batch_shots()
                                      : d_num_threads * (1 + updates_per_thread / updates),
                     slice_capacity(sizeof(int32_t) * (d_problem.num_edges + 1), device));
        num_workers = device.is_cuda() ? d_workers.num_gpu_workers() : num_host_workers(parameters);
    }

    std::unique_ptr<worker> make_worker(size_t max_shots) const override {
        return std::make_unique<belief_worker>(*this, std::min(max_shots, batch_shots));
    }

private:
    /// Owns the rows of weights that pass from the first stage to the second.
    class belief_worker final : public sliced_worker {
    public:
        belief_worker(const belief_plan& plan, size_t capacity)
            : sliced_worker(capacity), d_plan(plan), d_memory(plan.d_device),
              d_selection(d_memory, d_capacity), d_launch(plan.d_launch),
              d_matching(plan.d_workers.make_worker(d_capacity)) {
            const propagation_view& problem = plan.d_problem;
            d_launch.num_blocks = std::min<size_t>(
                plan.d_device.is_cuda() ? d_launch.num_blocks : plan.d_num_threads, d_capacity);
            d_launch.allocate(d_memory, problem, d_capacity);
        }

    private:
        void enqueue_slice(gpu::queue& queue, const batch& whole, size_t first,
                           size_t count) override {
            batch slice = d_plan.d_shape.slice(whole, first, count);
            if (whole.todo.shots != nullptr)
                slice.todo = d_selection.enqueue(queue, whole, first, count, every_shot{});
            if (!d_plan.d_device.is_cuda())
                queue.run([this, slice] { weigh_on_host(slice); });
            else if constexpr (util::with_cuda)
                launch_kernel(queue, d_plan.d_problem, d_launch, batch_tasks{slice});
            d_matching->enqueue_with_weights(queue, slice, d_launch.weights);
        }

        void weigh_on_host(const batch& shots) const {
            const propagation_view& problem = d_plan.d_problem;
            for_each_shot(shots, 1, d_launch.num_blocks, [&](size_t thread, size_t shot) {
                problem.weigh_edges(
                    one_thread{}, *problem.tables, shots, {shot, problem.priors, shot},
                    d_launch.scratch + thread * problem.num_scratch_llrs(), d_launch.weights);
            });
        }

        const belief_plan& d_plan;
        gpu::arena d_memory;
        const shot_selection d_selection;
        /// On the host, each thread has the scratch memory of one block.
        propagation_launch d_launch;
        const std::unique_ptr<matching_worker> d_matching;
    };

    gpu::device& d_device;
    const size_t d_num_threads;
    gpu::arena d_arena;
    const batch_shape d_shape;
    const matching_tables d_tables;
    const worker_plan d_workers;
    const propagation_view d_problem;
    propagation_launch d_launch{};
};

} // namespace
} // namespace matching::belief

decoder_type belief_matching_type() {
    decoder_type type{
        {.name = "belief_matching",
         .summary = "Belief propagation, then matching on its posteriors, for very noisy data",
         .parameters = {{"bp_iterations", parameter_type::integer,
                         int64_t{matching::belief::default_iterations},
                         "Layered sum-product iterations before matching", 1, 1000},
                        error_rates_parameter(),
                        threads_parameter()},
         .runs_on_cuda = true,
         .never_gives_up = true,
         .chooses_parts = true,
         .refusal = matching::belief::why_refused,
         .extra_outputs = {"gap"}}};
    type.make_plan_for_fields = [](const model& model, const parameter_set& parameters,
                                   const field_set& wanted,
                                   gpu::device& device) -> std::unique_ptr<plan> {
        std::optional<error_model> reweighted;
        return std::make_unique<matching::belief::belief_plan>(
            split_by_basis(model_to_match(model, parameters, reweighted)), parameters, wanted,
            device);
    };
    type.why_no_gap = matching::why_matching_has_no_gap;
    type.uses_correlations = [](const parameter_set& /*parameters*/) { return true; };
    type.reads_priors = decoder_type::priors_as::llrs;
    type.cudaq.why_not_exported = "CUDA-Q has no such decoder";
    return type;
}

} // namespace gr::qec::decode
