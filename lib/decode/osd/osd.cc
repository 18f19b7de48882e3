// Plans ordered-statistics decoding (OSD), for host threads or for a GPU. It is a stage that solves
// shots by Gaussian elimination, in the order of the marginals that an earlier stage has written.

#include "decode/osd/osd.h"

#include "decode/common/host_threads.h"
#include "decode/common/teams.h"
#include "decode/osd/kernel.h"
#include "util/resource_limits.h"

#include <fmt/format.h>

namespace gr::qec::decode::osd {
namespace {

/// Elimination holds the square of this in bits for each shot in flight, which is 32 MiB.
constexpr size_t max_checks = 1 << 14;

problem_view upload(const tanner_graph& graph, const search& settings, gpu::arena& into) {
    return {graph.upload(into), into.upload(graph.checks),
            static_cast<uint32_t>(graph.checks.size()), settings, graph.has_varying_priors};
}

/// Describes the search, for people to read.
std::string method_of(const search& settings) {
    return settings.tries == search::none ? "OSD of order 0"
           : settings.tries == search::exhaustive
               ? fmt::format("exhaustive OSD of order {}", settings.order)
               : fmt::format("OSD with a combination sweep of order {}", settings.order);
}

/// Shares a batch's shots among host threads, each of which decodes one shot at a time.
class host_worker final : public worker {
public:
    host_worker(const problem_view& problem, size_t num_threads)
        : d_problem(problem),
          d_scratch(num_threads, std::vector<uint32_t>(scratch_layout(problem).size)) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        queue.run([this, shots] {
            for_each_shot(shots, 1, d_scratch.size(), [&](size_t thread, size_t shot) {
                osd_decoder(one_thread{}, d_problem, d_scratch[thread].data()).decode(shots, shot);
            });
        });
    }

private:
    const problem_view& d_problem;
    /// Each thread's arrays.
    std::vector<std::vector<uint32_t>> d_scratch;
};

/// Holds the check matrix on the host, and makes the workers that run OSD on host threads.
class host_plan final : public plan {
public:
    host_plan(const tanner_graph& graph, const search& settings, const parameter_set& parameters)
        : d_problem(upload(graph, settings, d_arena)),
          d_num_threads(util::threads_that_fit(
              num_threads(parameters),
              static_cast<double>(num_host_workers(parameters) * scratch_layout(d_problem).size *
                                  sizeof(uint32_t)),
              "a thread of OSD")) {
        // A batch then takes some tenths of a second if every shot needs this stage.
        constexpr size_t edges_per_thread = 1 << 22;
        method = method_of(settings);
        num_workers = num_host_workers(parameters);
        batch_shots = d_num_threads * (1 + edges_per_thread / (graph.num_edges() + 1));
    }

    std::unique_ptr<worker> make_worker(size_t max_shots) const override {
        return std::make_unique<host_worker>(d_problem, std::min(d_num_threads, max_shots));
    }

private:
    gpu::arena d_arena{gpu::host_device()};
    const problem_view d_problem;
    const size_t d_num_threads;
};

#if QEC_WITH_CUDA
/// Gives each shot to a thread block, with its arrays in shared memory if they fit there.
class gpu_plan final : public grid_plan {
public:
    gpu_plan(const tanner_graph& graph, const search& settings, gpu::device& device)
        : grid_plan(device), d_problem(upload(graph, settings, d_arena)) {
        // The kernel declares this much shared memory for its reductions.
        constexpr size_t declared_words = 128;
        const size_t words = scratch_layout(d_problem).size;
        const bool is_in_shared_memory =
            fits_in_shared_memory(sizeof(uint32_t) * (words + declared_words), device);
        grid config{.num_threads = std::clamp(util::round_up(d_problem.num_columns / 4, 32U), 32U,
                                              max_threads),
                    .shared_bytes = is_in_shared_memory ? sizeof(uint32_t) * words : 0,
                    .scratch_words = is_in_shared_memory ? 0 : words};
        config.num_blocks = load(device, d_problem, config) * device.properties().num_processors;
        // Averaged over a batch, a shot costs some tens of times what it does without OSD.
        constexpr size_t relative_cost = 32;
        set_grid(config, relative_cost * graph.num_edges());
        // No shot is far slower than the others, so a few batches in flight hide each one's tail.
        num_workers = std::min<size_t>(num_workers, 4);
        method = fmt::format("{} in {} memory", method_of(settings),
                             is_in_shared_memory ? "shared" : "global");
    }

    /// There is no device decoder. OSD would take all of a dispatcher's shared memory, so the
    /// dispatcher launches it as a CUDA graph instead.
    std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& /*one_shot*/) const override {
        return nullptr;
    }

private:
    void launch(gpu::queue& queue, const grid& config, const batch& shots) const override {
        osd::launch(queue, d_problem, config, shots);
    }

    const problem_view d_problem;
};
#endif

} // namespace

/// Returns the search of that method with the parameter `osd_order`, which is refused if the search
/// would be too long.
search search_of(search::kind method, const parameter_set& parameters) {
    const int64_t max_order = method == search::exhaustive ? 16 : 1024;
    const int64_t order = method == search::none ? 0 : parameters.get<int64_t>("osd_order");
    if (order > max_order)
        parameters.refuse("osd_order", fmt::format("must be at most {} for this method, not {}",
                                                   max_order, order));
    return {method, static_cast<uint32_t>(order)};
}

std::unique_ptr<plan> make_plan(const tanner_graph& graph, const search& settings,
                                const parameter_set& parameters,
                                [[maybe_unused]] gpu::device& device) {
    if (graph.syndrome_map.sources.size() > max_checks)
        throw std::invalid_argument(fmt::format(
            "OSD takes at most {} detectors, not {}: decode in windows, or use relay_bp",
            max_checks, graph.syndrome_map.sources.size()));
#if QEC_WITH_CUDA
    if (device.is_cuda())
        return std::make_unique<gpu_plan>(graph, settings, device);
#endif
    return std::make_unique<host_plan>(graph, settings, parameters);
}

} // namespace gr::qec::decode::osd
