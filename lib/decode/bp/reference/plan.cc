// The plans of the reference implementation of Relay-BP. On the host each thread decodes whole
// shots, and on a GPU each thread block does.

#include "decode/bp/reference/plan.h"

#include "decode/bp/reference/kernel.h"
#include "decode/common/host_threads.h"
#include "util/resource_limits.h"

#include <fmt/format.h>

namespace gr::qec::decode::bp {
namespace {

/// Puts each check, in order, into the first layer that has no check with a column in common.
util::csr_matrix layers_of(const problem& problem) {
    const size_t num_checks = problem.syndrome_map.sources.size();
    const util::csr_matrix columns = util::transposed(problem.checks, num_checks);
    // It has a row for each check so far, whose one entry is the check's layer.
    util::csr_matrix layer_of;
    // For each layer, this is the last check that it was found to be closed to.
    std::vector<uint32_t> closed_to;
    for (uint32_t check = 0; check < num_checks; ++check) {
        for (const uint32_t column : columns[check])
            for (const uint32_t neighbour : problem.checks[column])
                if (neighbour < check)
                    closed_to[layer_of.entries[neighbour]] = check;
        uint32_t layer = 0;
        while (layer < closed_to.size() && closed_to[layer] == check)
            ++layer;
        if (layer == closed_to.size())
            closed_to.push_back(check);
        layer_of.push_back({&layer, 1});
    }
    return util::transposed(layer_of, closed_to.size());
}

} // namespace

reference_view upload_reference(const problem& problem, bool is_double, gpu::arena& into) {
    std::vector<double> prior_llrs;
    std::vector<uint32_t> edge_columns;
    for (uint32_t column = 0; column < problem.checks.size(); ++column) {
        prior_llrs.push_back(std::min<double>(problem.prior_llrs[column], problem.limit));
        edge_columns.resize(problem.checks.starts[column + 1], column);
    }
    const util::csr_matrix layers = problem.is_layered ? layers_of(problem) : util::csr_matrix();
    return {.problem = problem.upload(into),
            .num_columns = static_cast<uint32_t>(problem.checks.size()),
            .num_edges = static_cast<uint32_t>(problem.num_edges()),
            .columns = into.upload(problem.checks),
            .checks = into.upload(
                util::positions_by_column(problem.checks, problem.syndrome_map.sources.size())),
            .edge_columns = into.upload(edge_columns),
            .prior_llrs = into.upload(prior_llrs),
            .limit = problem.limit,
            .is_double = is_double,
            .is_sum_product = problem.is_sum_product,
            .ranks_by = problem.ranks_by,
            .layers = into.upload(layers),
            .num_layers = static_cast<uint32_t>(layers.size()),
            .has_varying_priors = problem.has_varying_priors};
}

namespace {

std::string_view precision_of(const reference_view& graph) {
    return graph.is_double ? "double" : "single";
}

/// Shares a batch's shots among the host's threads.
class host_worker final : public worker {
public:
    host_worker(const reference_view& graph, size_t threads)
        : d_graph(graph),
          d_scratch(threads, std::vector<std::byte>(graph.scratch_words() * sizeof(uint32_t))) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        constexpr size_t edges_worth_a_thread = 1 << 14;
        queue.run([this, shots] {
            auto* const decode = d_graph.has_varying_priors ? decode_reference<true, one_thread>
                                                            : decode_reference<false, one_thread>;
            for_each_shot(shots, 1 + edges_worth_a_thread / (d_graph.num_edges + 1),
                          d_scratch.size(), [&](size_t thread, size_t shot) {
                              decode(one_thread{}, d_graph, d_scratch[thread].data(), shots, shot);
                          });
        });
    }

private:
    reference_view d_graph;
    /// One shot's scratch memory for each thread.
    std::vector<std::vector<std::byte>> d_scratch;
};

/// The plan for the host.
class host_plan final : public plan_with_device_decoder {
public:
    host_plan(const problem& problem, bool is_double, const parameter_set& parameters)
        : d_graph(upload_reference(problem, is_double, d_arena)), d_ensemble(ensemble::of(problem)),
          d_threads(util::threads_that_fit(
              num_threads(parameters),
              static_cast<double>(num_host_workers(parameters) * d_graph.scratch_words() *
                                  sizeof(uint32_t)),
              "a thread of belief propagation")) {
        // A batch of this size takes about a tenth of a second at low noise.
        constexpr size_t edges_per_thread = 1 << 22;
        method = fmt::format("{} precision on {} thread{}", precision_of(d_graph), d_threads,
                             d_threads == 1 ? "" : "s");
        num_workers = num_host_workers(parameters);
        batch_shots = d_threads * (1 + edges_per_thread / (problem.num_edges() + 1));
    }

    std::unique_ptr<worker> make_worker(size_t max_shots) const override {
        return std::make_unique<host_worker>(d_graph, std::min(d_threads, max_shots));
    }

    std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& /*one_shot*/) const override {
        auto holder = std::make_unique<device_decoder_holder>(gpu::host_device());
        holder->decoder = reference_device_decoder{
            d_graph,
            {.scratch = holder->memory.zeros<uint32_t>(d_graph.scratch_words())},
            d_ensemble.with_capacity(d_ensemble.num_members, holder->memory)};
        return holder;
    }

private:
    gpu::arena d_arena{gpu::host_device()};
    reference_view d_graph;
    ensemble d_ensemble;
    size_t d_threads;
};

#if QEC_WITH_CUDA
/// The plan for a GPU. It keeps a shot's state in shared memory if that fits, and launches as many
/// blocks as the GPU holds.
class reference_gpu_plan final : public grid_plan {
public:
    reference_gpu_plan(const problem& problem, bool is_double, gpu::device& device)
        : grid_plan(device), d_graph(upload_reference(problem, is_double, d_arena)),
          d_ensemble(ensemble::of(problem)) {
        const size_t bytes = d_graph.scratch_words() * sizeof(uint32_t);
        const bool is_in_shared_memory = fits_in_shared_memory(bytes, device);
        grid shape{.num_threads = std::clamp<uint32_t>(util::round_up(d_graph.num_columns / 4, 32U),
                                                       32, max_reference_threads),
                   .shared_bytes = is_in_shared_memory ? bytes : 0,
                   .scratch_words = is_in_shared_memory ? 0 : d_graph.scratch_words()};
        shape.num_blocks =
            load_reference(device, d_graph, shape) * device.properties().num_processors;
        set_grid(shape, problem.num_edges());
        method = fmt::format("{} precision in {} memory", precision_of(d_graph),
                             is_in_shared_memory ? "shared" : "global");
    }

    std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& /*one_shot*/) const override {
        auto holder = std::make_unique<device_decoder_holder>(d_device);
        holder->decoder = reference_device_decoder{
            d_graph, single_block_grid(holder->memory),
            d_ensemble.with_capacity(d_ensemble.num_members, holder->memory)};
        return holder;
    }

private:
    void launch(gpu::queue& queue, const grid& shape, const batch& shots) const override {
        launch_reference(queue, d_graph, shape, shots);
    }

    const reference_view d_graph;
    const ensemble d_ensemble;
};
#endif

} // namespace

std::unique_ptr<plan> make_reference_plan(const problem& problem, bool is_double,
                                          const parameter_set& parameters,
                                          [[maybe_unused]] gpu::device& device) {
#if QEC_WITH_CUDA
    if (device.is_cuda())
        return std::make_unique<reference_gpu_plan>(problem, is_double, device);
#endif
    return std::make_unique<host_plan>(problem, is_double, parameters);
}

} // namespace gr::qec::decode::bp
