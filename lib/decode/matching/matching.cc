#include "decode/matching/matching.h"

#include "decode/api/model_parameters.h"
#include "decode/common/host_threads.h"
#include "decode/matching/clerks.h"
#include "decode/matching/core.h"
#include "decode/matching/path_table.h"
#include "decode/pymatching/graph.h"

#include <fmt/format.h>

#include <numeric>

namespace gr::qec::decode {
namespace matching {
namespace {

/// The work on a shot grows faster than the square of this, and that of PyMatching far slower.
constexpr int64_t most_fired_by_default = 1024;
constexpr int64_t most_fired_ever = 4096;

double mean_fired(const error_model& model) {
    std::vector<double> fires(model.num_detectors);
    for (size_t error = 0; error < model.errors.size(); ++error)
        for (const uint32_t detector : model.detectors_of(model.errors.effects[error]))
            fires[detector] = xor_probability(fires[detector], model.errors.probabilities[error]);
    return std::reduce(fires.begin(), fires.end());
}

/// Room costs shared memory, and so shots in flight. Detectors fire in pairs, so the variance is
/// about twice the mean.
uint32_t room_for(const error_model& model, double mean, const parameter_set& parameters) {
    constexpr double deviations = 7;
    constexpr int64_t least = 128;
    const auto likely = static_cast<int64_t>(mean + deviations * std::sqrt(2 * mean));
    return std::min<int64_t>(model.num_detectors,
                             parameters.find<int64_t>("most_fired")
                                 .value_or(std::clamp(likely, least, most_fired_by_default)));
}

class kernel_worker final : public worker {
public:
    explicit kernel_worker(const shot_decoder& decoder) : d_decoder(decoder) {}

    void enqueue([[maybe_unused]] gpu::queue& queue, [[maybe_unused]] const batch& shots) override {
        if constexpr (util::with_cuda)
            launch_kernel(queue, d_decoder, shots);
    }

private:
    const shot_decoder& d_decoder;
};

class thread_worker final : public worker {
public:
    thread_worker(const shot_decoder& decoder, size_t num_threads)
        : d_decoder(decoder),
          d_scratch(num_threads, std::vector<uint8_t>(decoder.scratch_bytes())) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        queue.run([this, shots] {
            constexpr size_t shots_per_draw = 16;
            for_each_shot(shots, shots_per_draw, d_scratch.size(), [&](size_t thread, size_t shot) {
                d_decoder.decode<gpu::warp_lanes>(shots, shot, d_scratch[thread].data());
            });
        });
    }

private:
    const shot_decoder& d_decoder;
    std::vector<std::vector<uint8_t>> d_scratch;
};

class blossom_plan final : public plan_with_core {
public:
    blossom_plan(const error_model& model, const parameter_set& parameters, gpu::device& device)
        : d_device(device), d_threads(num_threads(parameters)), d_tables(device) {
        const mechanisms edges = matching_edges(model, parameters);
        const double mean = mean_fired(model);
        d_decoder.most_fired = room_for(model, mean, parameters);
        describe_shots(model, edges);
        if (device.is_cuda() && d_decoder.scratch_bytes() > device.properties().shared_bytes)
            parameters.refuse("most_fired",
                              fmt::format("of {} needs {} bytes of shared memory, but {} has {}",
                                          d_decoder.most_fired, d_decoder.scratch_bytes(),
                                          device.name(), device.properties().shared_bytes));
        const size_t table_bytes = tabulate(model, edges, parameters);
        d_clerks.emplace(pymatching_for(model, edges), d_threads, d_decoder.frame.detector_bytes,
                         d_decoder.frame.observable_bytes, device);
        d_decoder.overflow = d_clerks->desks();
        if constexpr (util::with_cuda)
            if (device.is_cuda())
                load_kernel(device, d_decoder);

        method =
            fmt::format("blossoms on {} MiB of {} paths, and PyMatching beyond {} fired detectors",
                        util::ceil_div(table_bytes, size_t{1} << 20),
                        d_decoder.paths.far == longest ? "all" : "short", d_decoder.most_fired);
        size_batches(mean, parameters);
    }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        if (d_device.is_cuda())
            return std::make_unique<kernel_worker>(d_decoder);
        return std::make_unique<thread_worker>(d_decoder, std::min(d_threads, most_shots));
    }

    std::unique_ptr<core_holder> make_core(const batch& /*one_shot*/) const override {
        auto made = std::make_unique<core_holder>(d_device);
        made->core = core{d_decoder, d_device.is_cuda()
                                         ? nullptr
                                         : made->memory.zeros<uint8_t>(d_decoder.scratch_bytes())};
        return made;
    }

    uint64_t num_sent_to_cpu() const override { return d_clerks->num_served(); }

private:
    void describe_shots(const error_model& model, const mechanisms& edges) {
        d_decoder.frame = syndrome_map_of_edges(model, edges).upload(d_tables);
        std::vector<uint32_t> certain(util::ceil_div(model.num_detectors, 32U));
        for (const uint32_t detector : model.detectors_of(model.deterministic_flips))
            certain[detector / 32] ^= 1U << detector % 32;
        d_decoder.certain_detectors = d_tables.upload(certain);
    }

    size_t tabulate(const error_model& model, const mechanisms& edges,
                    const parameter_set& parameters) {
        const integer_weights weights(edges);
        std::vector<graph_edge> graph;
        util::csr_matrix flips;
        for (size_t edge = 0; edge < edges.size(); ++edge) {
            const auto ends = model.detectors_of(edges.effects[edge]);
            graph.push_back(
                {ends[0], ends.size() == 2 ? ends[1] : boundary_node, weights.of_edge[edge]});
            flips.push_back(model.observables_of(edges.effects[edge]));
        }
        const path_table table(model.num_detectors, std::move(graph), flips,
                               parameters.get<int64_t>("table_bytes"), d_threads, d_device,
                               d_tables);
        d_decoder.paths = table.view;
        d_decoder.nodes = d_tables.upload(table.nodes);
        d_decoder.scale = weights.scale;
        return table.num_bytes;
    }

    /// Some milliseconds on a GPU and some tens on the CPU, by a shot's pairs of fired detectors.
    void size_batches(double mean, const parameter_set& parameters) {
        constexpr double pairs_per_processor = 1 << 22;
        constexpr size_t least_shots_per_processor = 16;
        const bool is_on_gpu = d_device.is_cuda() && mean < d_decoder.most_fired;
        const size_t processors = is_on_gpu ? d_device.properties().num_processors : d_threads;
        const double pairs = 256 + mean * mean + d_decoder.frame.detector_bytes;
        batch_shots = processors * std::max(least_shots_per_processor,
                                            static_cast<size_t>(pairs_per_processor / pairs));
        num_workers = d_device.is_cuda() ? 4 : num_host_workers(parameters);
    }

    gpu::device& d_device;
    const size_t d_threads;
    gpu::arena d_tables;
    std::optional<clerks> d_clerks;
    shot_decoder d_decoder{};
};

} // namespace
} // namespace matching

decoder_type matching_type() {
    decoder_type kind{{.name = "matching",
                       .summary = "Exact minimum-weight perfect matching, on the GPU or the CPU",
                       .parameters = {{"most_fired", parameter_type::integer, std::nullopt,
                                       "A shot with more fired detectors goes to PyMatching", 0,
                                       matching::most_fired_ever},
                                      {"table_bytes", parameter_type::integer, int64_t{2} << 30,
                                       "Most memory for shortest paths", 0, int64_t{32} << 30},
                                      error_rates_parameter(),
                                      merge_strategy_parameter(),
                                      threads_parameter()},
                       .runs_on_cuda = true,
                       .is_quick_on_host = true,
                       .never_gives_up = true,
                       .chooses_parts = true,
                       .refusal = why_not_matchable,
                       .make_plan = [](const model& model, const parameter_set& parameters,
                                       gpu::device& device) -> std::unique_ptr<plan> {
                           std::optional<error_model> reweighted;
                           return std::make_unique<matching::blossom_plan>(
                               tables_to_match(model, parameters, reweighted), parameters, device);
                       }}};
    kind.merges_errors_itself = has_merge_strategy;
    kind.cudaq.why_not_exported = "CUDA-Q has pymatching in its place";
    return kind;
}

} // namespace gr::qec::decode
