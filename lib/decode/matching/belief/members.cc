// The plan and the workers of an ensemble's belief matchers. Each member's priors are the model's
// with normal noise on their LLRs, and are tabulated when the model loads.

#include "decode/matching/belief/members.h"

#include "decode/common/sliced_worker.h"
#include "decode/common/teams.h"
#include "decode/matching/belief/kernel.h"
#include "decode/matching/belief/propagation_tables.h"
#include "decode/matching/tables.h"
#include "model/dem/basis_split.h"
#include "model/dem/matching_graph.h"
#include "model/dem/matching_soundness.h"
#include "util/random.h"
#include "util/thread_pool.h"

#include <numbers>

namespace gr::qec::decode::matching::belief {
namespace {

/// Returns a row for each member, with `entry(error, noise)` for each error. The noise is what the
/// member adds to the error's LLR, which is 0 for member 0.
template <class Entry>
auto perturbed_rows(const error_model& model, uint32_t num_members, Entry entry) {
    // Half this deviation gives members that are too alike, and so more failures.
    constexpr double deviation = 1;
    const auto uniform = [](uint64_t bits) {
        return (static_cast<double>(bits >> 11) + 1) * 0x1p-53;
    };
    std::vector<decltype(entry(0U, 0.0))> rows;
    for (uint32_t member = 0; member < num_members; ++member) {
        for (uint32_t error = 0; error < model.errors.size(); ++error) {
            // This is the Box-Muller transform, which every standard library computes alike.
            const auto [first, second] = util::random_bits(0, member, error, 0);
            const double normal = std::sqrt(-2 * std::log(uniform(first))) *
                                  std::cos(2 * std::numbers::pi * uniform(second));
            rows.push_back(entry(error, member == 0 ? 0 : deviation * normal));
        }
    }
    return rows;
}

/// The plan of ensemble members that each run belief matching, with their own perturbation of the
/// priors.
class belief_members final : public member_plan {
public:
    belief_members(const error_model& model, uint32_t num_members, size_t num_threads,
                   gpu::device& device)
        : d_device(device), d_num_threads(num_threads), d_arena(device),
          d_tables(model, matching_graph(model, merge_rule::likeliest).edges, {.assembles = true},
                   device),
          d_problem(
              upload_propagation(model, d_tables.view().syndrome_map, default_iterations, d_arena)),
          d_priors(
              d_arena.upload(perturbed_rows(model, num_members, [&](uint32_t error, double noise) {
                  return integer_prior(weight_of(model.errors.probabilities[error]) + noise);
              }))) {
        if (d_problem.has_varying_priors)
            d_noise = d_arena.upload(
                perturbed_rows(model, num_members, [](uint32_t, double noise) { return noise; }));
        if constexpr (util::with_cuda) {
            if (device.is_cuda()) {
                d_launch = plan_launch<member_chunk>(device, d_problem);
                d_scratch = plan_search(
                    d_tables.usual_layout(), d_tables.full_layout(), device, [&](size_t bytes) {
                        return load_member_kernel(device, d_problem.has_varying_priors, bytes);
                    });
            }
        }
        method = "belief matchers";
        // These are the updates of a message that a multiprocessor and a CPU core make in a second.
        const double updates_per_second = device.is_cuda()
                                              ? 1e9 * device.properties().num_processors
                                              : 2e8 * static_cast<double>(num_threads);
        tasks_per_second =
            updates_per_second / (1.0 + d_problem.num_iterations * d_problem.num_slots);
    }

    std::unique_ptr<member_worker> make_worker(size_t max_tasks) const override {
        return std::make_unique<chunk_worker>(*this, max_tasks);
    }

private:
    /// Runs the tasks in chunks, since each needs a row of weights between the two stages.
    class chunk_worker final : public member_worker {
    public:
        chunk_worker(const belief_members& plan, size_t max_tasks)
            : d_plan(plan), d_memory(plan.d_device), d_launch(plan.d_launch) {
            const propagation_view& problem = plan.d_problem;
            const bool is_on_gpu = plan.d_device.is_cuda();
            // On the host, each thread runs both stages of a task, with one row of its own.
            const size_t num_rows = std::clamp<size_t>(
                max_tasks, 1,
                is_on_gpu ? slice_capacity(sizeof(int32_t) * (problem.num_edges + 1), plan.d_device)
                          : plan.d_num_threads);
            d_capacity = num_rows;
            d_launch.num_blocks =
                is_on_gpu ? std::min<size_t>(d_launch.num_blocks, num_rows) : num_rows;
            d_launch.allocate(d_memory, problem, num_rows);
            if (is_on_gpu)
                d_scratch = plan.d_scratch.allocated(d_memory, num_rows);
            else
                d_host_workspaces =
                    d_memory.zeros<uint8_t>(num_rows * plan.d_tables.full_layout().total_bytes());
        }

        void enqueue(gpu::queue& queue, const member_tasks& tasks) override {
            if (!d_plan.d_device.is_cuda())
                return queue.run([this, tasks] { run_on_host(tasks); });
            if constexpr (util::with_cuda) {
                for (size_t first = 0; first < tasks.shots.num_shots * tasks.num_members;
                     first += d_capacity) {
                    const member_chunk chunk{tasks, first, d_capacity, d_plan.d_priors,
                                             d_plan.d_noise};
                    launch_kernel(queue, d_plan.d_problem, d_launch, chunk);
                    launch_member_kernel(queue, d_plan.d_tables.view(), chunk, d_launch.weights,
                                         d_scratch);
                }
            }
        }

    private:
        void run_on_host(const member_tasks& tasks) const {
            const propagation_view& problem = d_plan.d_problem;
            const workspace_layout layout = d_plan.d_tables.full_layout();
            util::parallel_for(tasks.size(), 1, d_capacity, [&](size_t thread, size_t task) {
                if (tasks.shots.stop.raised())
                    return;
                const member_chunk one_task{tasks, task, 1, d_plan.d_priors, d_plan.d_noise};
                int32_t* weights = d_launch.weights + thread * problem.num_edges;
                problem.weigh_edges(
                    one_thread{}, *problem.tables, tasks.shots, one_task.at(problem, 0),
                    d_launch.scratch + thread * problem.num_scratch_llrs(), weights);
                solve_task<gpu::warp_lanes>(
                    d_plan.d_tables.view(), one_task, 0, weights,
                    workspace::in(layout, d_host_workspaces + thread * layout.total_bytes()));
            });
        }

        const belief_members& d_plan;
        gpu::arena d_memory;
        propagation_launch d_launch;
        /// The number of rows of weights.
        uint32_t d_capacity = 0;
        gpu_scratch d_scratch{};
        uint8_t* d_host_workspaces = nullptr;
    };

    gpu::device& d_device;
    const size_t d_num_threads;
    gpu::arena d_arena;
    const matching_tables d_tables;
    const propagation_view d_problem;
    const int16_t* const d_priors;
    const double* d_noise = nullptr;
    /// The sizes of a GPU's launches, without memory.
    propagation_launch d_launch{};
    gpu_scratch d_scratch{};
};

} // namespace

/// Returns whether these members are the better kind for the model.
bool are_members_better(const error_model& model) {
    constexpr double min_firing_rate = 0.12;
    return model.is_decomposed() &&
           mean_detection_events(model) >= min_firing_rate * model.num_detectors &&
           why_matching_is_unsound(model).empty() && heralds_of(model).empty();
}

std::unique_ptr<member_plan> plan_members(const error_model& model, uint32_t num_members,
                                          size_t num_threads, gpu::device& device) {
    return std::make_unique<belief_members>(split_by_basis(model), num_members, num_threads,
                                            device);
}

} // namespace gr::qec::decode::matching::belief
