// Plans the ensemble's BP members, for host threads or for a GPU. A member is a small decoder with
// perturbed priors, and this kind runs belief propagation and Gaussian elimination on any model.

#include "decode/members/bp_members.h"

#include "decode/members/kernel.h"
#include "decode/members/tables.h"
#include "gpu/host_memory.h"
#include "util/thread_pool.h"

#include <fmt/format.h>

namespace gr::qec::decode::members {
namespace {

constexpr const char* method_name = "sum-product runs with elimination";

/// Returns a task's cost, as a number of edges of the Tanner graph.
double cost_in_edges(const tanner_graph& graph) {
    constexpr double overhead = 2000;
    return static_cast<double>(graph.num_edges()) + overhead;
}

/// Shares the tasks among host threads, each of which runs one at a time.
class host_worker final : public member_worker {
public:
    host_worker(const member_view& model, size_t num_threads) : d_model(model) {
        const member_arrays sizes(model, nullptr, nullptr);
        d_fast_size = sizes.fast_size();
        // The memory for the largest basis is seldom needed, so it is left untouched until then.
        for (size_t thread = 0; thread < num_threads; ++thread) {
            d_scratch.push_back(
                std::make_unique_for_overwrite<scratch_unit[]>(d_fast_size + sizes.slow.used));
            std::fill_n(d_scratch.back().get(), d_fast_size, scratch_unit{});
        }
    }

    void enqueue(gpu::queue& queue, const member_tasks& tasks) override {
        queue.run([this, tasks] {
            util::parallel_for(tasks.size(), 1, d_scratch.size(), [&](size_t thread, size_t task) {
                scratch_unit* memory = d_scratch[thread].get();
                if (!tasks.shots.stop.raised())
                    bp_member(host_team{}, d_model, memory, memory + d_fast_size).run(tasks, task);
            });
        });
    }

private:
    const member_view& d_model;
    size_t d_fast_size;
    /// Each thread's fast memory, followed by its slow memory.
    std::vector<std::unique_ptr<scratch_unit[]>> d_scratch;
};

/// Holds the members' tables on the host, and makes the workers that run them on host threads.
class host_plan final : public member_plan {
public:
    host_plan(const tanner_graph& graph, size_t num_threads)
        : d_model(upload_member_tables(graph, host_team::lanes::size, d_arena)),
          d_num_threads(num_threads) {
        constexpr double edges_per_second = 7e7;
        method = method_name;
        tasks_per_second =
            static_cast<double>(num_threads) * edges_per_second / cost_in_edges(graph);
    }

    std::unique_ptr<member_worker> make_worker(size_t max_tasks) const override {
        return std::make_unique<host_worker>(d_model, std::min(d_num_threads, max_tasks));
    }

private:
    gpu::arena d_arena{gpu::host_device()};
    const member_view d_model;
    const size_t d_num_threads;
};

#if QEC_WITH_CUDA
/// Gives each task to a thread block, with its fast memory in shared memory if it fits there.
class gpu_plan final : public member_plan {
public:
    gpu_plan(const tanner_graph& graph, gpu::device& device)
        : d_device(device), d_arena(device),
          d_model(upload_member_tables(graph, gpu_lanes, d_arena)) {
        constexpr double edges_per_second = 5e8;
        const size_t num_processors = device.properties().num_processors;
        const bool is_in_shared_memory = share_multiprocessor();
        const member_arrays arrays = sizes();
        d_slow_size = arrays.slow.used;
        d_grid.shared_bytes = is_in_shared_memory ? arrays.fast_size() * sizeof(scratch_unit) : 0;
        const size_t scratch_bytes =
            sizeof(scratch_unit) * (d_slow_size + (is_in_shared_memory ? 0 : arrays.fast_size()));
        d_grid.scratch_words = scratch_bytes / sizeof(uint32_t);
        const size_t scratch_budget = device.properties().memory_bytes / 32;
        // An empty model needs no scratch memory.
        d_grid.num_blocks = std::clamp<size_t>(scratch_budget / std::max<size_t>(scratch_bytes, 1),
                                               1, load(device, d_model, d_grid) * num_processors);
        method = std::string(method_name) +
                 (is_in_shared_memory ? " in shared memory" : " in global memory");
        tasks_per_second =
            static_cast<double>(std::min<size_t>(d_grid.num_blocks, num_processors)) *
            edges_per_second / cost_in_edges(graph);
    }

    std::unique_ptr<member_worker> make_worker(size_t max_tasks) const override {
        return std::make_unique<gpu_worker>(*this, max_tasks);
    }

private:
    /// Launches the members' kernel, and owns its scratch memory and its work counter.
    class gpu_worker final : public member_worker {
    public:
        gpu_worker(const gpu_plan& plan, size_t max_tasks)
            : d_plan(plan), d_arena(plan.d_device), d_grid(plan.d_grid) {
            d_grid.num_blocks = std::clamp<size_t>(max_tasks, 1, d_grid.num_blocks);
            d_grid.scratch = d_arena.zeros<uint32_t>(d_grid.scratch_words * d_grid.num_blocks);
            d_grid.counter = d_arena.zeros<work_counter>(1);
            d_grid.nanoseconds_per_shot =
                reinterpret_cast<uint64_t*>(d_shot_time.seen_by(plan.d_device));
        }

        /// The first batch is small, since nothing has been measured yet.
        size_t most_shots() const override {
            constexpr uint64_t max_launch_nanoseconds = 100'000'000;
            const uint64_t shot_time =
                gpu::detail::load_relaxed(*reinterpret_cast<uint64_t*>(d_shot_time.host()));
            return shot_time == 0
                       ? d_grid.num_blocks
                       : std::max<size_t>(max_launch_nanoseconds * d_grid.num_blocks / shot_time,
                                          util::ceil_div(d_grid.num_blocks, 4U));
        }

        void enqueue(gpu::queue& queue, const member_tasks& tasks) override {
            grid config = d_grid;
            config.num_blocks =
                std::clamp<size_t>(tasks.shots.num_shots * tasks.num_members, 1, d_grid.num_blocks);
            launch(queue, d_plan.d_model, d_plan.d_slow_size, config, tasks);
        }

    private:
        const gpu_plan& d_plan;
        gpu::arena d_arena;
        /// The host memory behind the grid's `nanoseconds_per_shot`.
        gpu::shared_region d_shot_time{sizeof(uint64_t)};
        grid d_grid;
    };

    member_arrays sizes() const { return {d_model, nullptr, nullptr}; }

    /// Divides a multiprocessor's warps and shared memory among as many blocks as fit, and so sets
    /// a block's threads and its vectors in fast memory. Returns false if not even one block fits.
    bool share_multiprocessor() {
        // CUDA reserves 1 KiB for each block, and the kernel declares a little.
        constexpr size_t reserved_bytes = 1024;
        constexpr size_t declared_bytes = 128;
        const size_t all_bytes = d_device.properties().shared_bytes + reserved_bytes;
        basis_view& matrix = d_model.matrix;
        const size_t vector_bytes = matrix.stride * sizeof(segment);
        const size_t overhead = reserved_bytes + declared_bytes;
        const size_t early_bytes = sizes().early.used * sizeof(scratch_unit) + overhead;
        const size_t late_bytes = sizes().late.used * sizeof(scratch_unit) + overhead;
        if (std::max(early_bytes, late_bytes) > all_bytes) {
            d_grid.num_threads = max_warps * gpu_lanes;
            return false;
        }
        // Most bases have fewer columns than half the checks.
        const size_t wanted_bytes =
            std::max(early_bytes, late_bytes + matrix.num_checks / 2 * vector_bytes);
        // A number of blocks that would leave more than two warps idle is passed over.
        size_t num_blocks = std::clamp<size_t>(all_bytes / wanted_bytes, 1, max_warps);
        while (max_warps % num_blocks > 2)
            --num_blocks;
        const size_t block_bytes = all_bytes / num_blocks;
        d_grid.num_threads = max_warps / num_blocks * gpu_lanes;
        matrix.num_fast_slots +=
            std::min<size_t>((block_bytes - late_bytes) / vector_bytes, matrix.num_checks);
        return true;
    }

    gpu::device& d_device;
    gpu::arena d_arena;
    member_view d_model;
    /// The scratch units of a block's slow memory.
    size_t d_slow_size = 0;
    grid d_grid{};
};
#endif

} // namespace

std::string bp_members_refusal(const model& model) {
    // A basis may take the square of this in bits, which is 8 GiB.
    constexpr size_t max_detectors = 1 << 18;
    // Belief propagation numbers a check's edges in 24 bits.
    constexpr size_t max_errors = 1 << 24;
    if (model.num_detectors() <= max_detectors && model.num_errors() <= max_errors)
        return "";
    return fmt::format(
        "it has {} detectors and {} errors, and the limits are {} and {}. Decode it in windows.",
        model.num_detectors(), model.num_errors(), max_detectors, max_errors);
}

std::unique_ptr<member_plan> plan_bp_members(const tanner_graph& graph, size_t num_threads,
                                             [[maybe_unused]] gpu::device& device) {
#if QEC_WITH_CUDA
    if (device.is_cuda())
        return std::make_unique<gpu_plan>(graph, device);
#endif
    return std::make_unique<host_plan>(graph, num_threads);
}

} // namespace gr::qec::decode::members
