#include "decode/relay_bp/plain_plan.h"

#include "decode/host_threads.h"
#include "decode/relay_bp/plain_kernel.h"

#include <fmt/format.h>

namespace gr::qec::decode::relay {
namespace {

plain_view upload(const problem& problem, bool is_double, gpu::tables& into) {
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
            .checks =
                into.upload(gpu::positions_by_column(problem.checks, problem.frame.sources.size())),
            .edge_columns = into.upload(edge_columns),
            .priors = into.upload(priors),
            .limit = problem.limit,
            .is_double = is_double,
            .is_sum_product = problem.is_sum_product,
            .iterations_per_test = problem.iterations_per_test};
}

std::string_view precision_of(const plain_view& graph) {
    return graph.is_double ? "double" : "single";
}

class host_worker final : public worker {
public:
    host_worker(const plain_view& graph, size_t threads)
        : d_graph(graph),
          d_scratch(threads, std::vector<std::byte>(graph.scratch_words() * sizeof(uint32_t))) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        constexpr size_t edges_worth_a_thread = 1 << 14;
        queue.run([this, shots] {
            gpu::parallel_for(shots.num_shots, 1 + edges_worth_a_thread / (d_graph.num_edges + 1),
                              d_scratch.size(), [&](size_t thread, size_t shot) {
                                  if (!shots.stop.raised())
                                      decode_plain(one_thread{}, d_graph, d_scratch[thread].data(),
                                                   shots, shot);
                              });
        });
    }

private:
    plain_view d_graph;
    std::vector<std::vector<std::byte>> d_scratch;
};

class host_plan final : public plan {
public:
    host_plan(const problem& problem, bool is_double, const parameter_set& parameters)
        : d_graph(upload(problem, is_double, d_tables)), d_threads(num_threads(parameters)) {
        // About a tenth of a second at low noise.
        constexpr size_t edges_per_thread = 1 << 22;
        method = fmt::format("{} precision on {} thread{}", precision_of(d_graph), d_threads,
                             d_threads == 1 ? "" : "s");
        num_workers = num_host_workers(parameters);
        batch_shots = d_threads * (1 + edges_per_thread / (problem.num_edges() + 1));
    }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        return std::make_unique<host_worker>(d_graph, std::min(d_threads, most_shots));
    }

    std::any make_core(gpu::tables& memory) const override {
        return plain_core{d_graph, {.scratch = memory.zeros<uint32_t>(d_graph.scratch_words())}};
    }

private:
    gpu::tables d_tables{gpu::host_device()};
    plain_view d_graph;
    size_t d_threads;
};

[[maybe_unused]] grid grid_for(const plain_view& graph, const gpu::device& device) {
    const size_t bytes = graph.scratch_words() * sizeof(uint32_t);
    const bool is_on_chip = fits_on_chip(bytes, device);
    return {.num_threads = std::clamp<uint32_t>(gpu::round_up(graph.num_columns / 4, 32U), 32,
                                                most_plain_threads),
            .shared_bytes = is_on_chip ? bytes : 0,
            .scratch_words = is_on_chip ? 0 : graph.scratch_words()};
}

} // namespace

std::unique_ptr<plan> make_plain_plan(const problem& problem, bool is_double,
                                      const parameter_set& parameters, gpu::device& device) {
    if constexpr (gpu::with_cuda) {
        if (device.is_cuda()) {
            gpu::tables tables(device);
            const plain_view graph = upload(problem, is_double, tables);
            const grid shape = grid_for(graph, device);
            auto made = std::make_unique<grid_plan<plain_core>>(device, std::move(tables), graph,
                                                                shape, load_plain(device, shape),
                                                                launch_plain, problem.num_edges());
            made->method = fmt::format("{} precision in {} memory", precision_of(graph),
                                       shape.scratch_words == 0 ? "shared" : "global");
            return made;
        }
    }
    return std::make_unique<host_plan>(problem, is_double, parameters);
}

} // namespace gr::qec::decode::relay
