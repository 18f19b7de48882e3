// The plans of the reference implementation of Relay-BP. On the host each thread decodes whole
// shots, and on a GPU each thread block does.

#include "decode/bp/reference/plan.h"

#include "decode/bp/reference/kernel.h"
#include "decode/common/host_threads.h"

#include <fmt/format.h>

namespace gr::qec::decode::bp {

plain_view upload_plain(const problem& problem, bool is_double, gpu::arena& into) {
    std::vector<double> priors;
    std::vector<uint32_t> edge_columns;
    for (uint32_t column = 0; column < problem.checks.size(); ++column) {
        priors.push_back(std::min<double>(problem.priors[column], problem.limit));
        edge_columns.resize(problem.checks.starts[column + 1], column);
    }
    return {.problem = problem.upload(into),
            .num_columns = static_cast<uint32_t>(problem.checks.size()),
            .num_edges = static_cast<uint32_t>(problem.num_edges()),
            .columns = into.upload(problem.checks),
            .checks = into.upload(
                util::positions_by_column(problem.checks, problem.frame.sources.size())),
            .edge_columns = into.upload(edge_columns),
            .priors = into.upload(priors),
            .limit = problem.limit,
            .is_double = is_double,
            .is_sum_product = problem.is_sum_product,
            .iterations_per_test = problem.iterations_per_test};
}

namespace {

std::string_view precision_of(const plain_view& graph) {
    return graph.is_double ? "double" : "single";
}

/// Shares a batch's shots among the host's threads.
class host_worker final : public worker {
public:
    host_worker(const plain_view& graph, size_t threads)
        : d_graph(graph),
          d_scratch(threads, std::vector<std::byte>(graph.scratch_words() * sizeof(uint32_t))) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        constexpr size_t edges_worth_a_thread = 1 << 14;
        queue.run([this, shots] {
            for_each_shot(shots, 1 + edges_worth_a_thread / (d_graph.num_edges + 1),
                          d_scratch.size(), [&](size_t thread, size_t shot) {
                              decode_plain(one_thread{}, d_graph, d_scratch[thread].data(), shots,
                                           shot);
                          });
        });
    }

private:
    plain_view d_graph;
    /// One shot's scratch memory for each thread.
    std::vector<std::vector<std::byte>> d_scratch;
};

/// The plan for the host.
class host_plan final : public plan_with_core {
public:
    host_plan(const problem& problem, bool is_double, const parameter_set& parameters)
        : d_graph(upload_plain(problem, is_double, d_tables)), d_chains(race::of(problem)),
          d_threads(num_threads(parameters)) {
        // A batch of this size takes about a tenth of a second at low noise.
        constexpr size_t edges_per_thread = 1 << 22;
        method = fmt::format("{} precision on {} thread{}", precision_of(d_graph), d_threads,
                             d_threads == 1 ? "" : "s");
        num_workers = num_host_workers(parameters);
        batch_shots = d_threads * (1 + edges_per_thread / (problem.num_edges() + 1));
    }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        return std::make_unique<host_worker>(d_graph, std::min(d_threads, most_shots));
    }

    std::unique_ptr<core_holder> make_core(const batch& /*one_shot*/) const override {
        auto made = std::make_unique<core_holder>(gpu::host_device());
        made->core = plain_core{d_graph,
                                {.scratch = made->memory.zeros<uint32_t>(d_graph.scratch_words())},
                                d_chains.with_room(d_chains.num_chains, made->memory)};
        return made;
    }

private:
    gpu::arena d_tables{gpu::host_device()};
    plain_view d_graph;
    race d_chains;
    size_t d_threads;
};

#if QEC_WITH_CUDA
/// The plan for a GPU. It keeps a shot's state in shared memory if that fits, and launches as many
/// blocks as the GPU holds.
class plain_gpu_plan final : public grid_plan {
public:
    plain_gpu_plan(const problem& problem, bool is_double, gpu::device& device)
        : grid_plan(device), d_graph(upload_plain(problem, is_double, d_tables)),
          d_chains(race::of(problem)) {
        const size_t bytes = d_graph.scratch_words() * sizeof(uint32_t);
        const bool is_on_chip = fits_on_chip(bytes, device);
        grid shape{.num_threads = std::clamp<uint32_t>(util::round_up(d_graph.num_columns / 4, 32U),
                                                       32, most_plain_threads),
                   .shared_bytes = is_on_chip ? bytes : 0,
                   .scratch_words = is_on_chip ? 0 : d_graph.scratch_words()};
        shape.num_blocks = load_plain(device, shape) * device.properties().num_processors;
        set_shape(shape, problem.num_edges());
        method = fmt::format("{} precision in {} memory", precision_of(d_graph),
                             is_on_chip ? "shared" : "global");
    }

    std::unique_ptr<core_holder> make_core(const batch& /*one_shot*/) const override {
        auto made = std::make_unique<core_holder>(d_device);
        made->core = plain_core{d_graph, one_block(made->memory),
                                d_chains.with_room(d_chains.num_chains, made->memory)};
        return made;
    }

private:
    void launch(gpu::queue& queue, const grid& shape, const batch& shots) const override {
        launch_plain(queue, d_graph, shape, shots);
    }

    const plain_view d_graph;
    const race d_chains;
};
#endif

} // namespace

std::unique_ptr<plan> make_plain_plan(const problem& problem, bool is_double,
                                      const parameter_set& parameters,
                                      [[maybe_unused]] gpu::device& device) {
#if QEC_WITH_CUDA
    if (device.is_cuda())
        return std::make_unique<plain_gpu_plan>(problem, is_double, device);
#endif
    return std::make_unique<host_plan>(problem, is_double, parameters);
}

} // namespace gr::qec::decode::bp
