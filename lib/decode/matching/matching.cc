// The plan and the workers of the decoder `matching`. Planning builds the matching graph and its
// distance table, starts the CPU fallback, and sizes the scratch memory and the batches. The
// algorithm itself is in blossom.h.

#include "decode/matching/matching.h"

#include "decode/api/model_parameters.h"
#include "decode/common/host_threads.h"
#include "decode/matching/cpu_fallback.h"
#include "decode/matching/distance_table.h"
#include "decode/matching/shot_decoder.h"
#include "decode/pymatching/graph.h"

#include <fmt/format.h>

#include <numeric>

namespace gr::qec::decode {
namespace matching {
namespace {

/// The default of the parameter `most_fired` is at most this. The work on a shot grows faster than
/// the square of its detection events, while PyMatching's grows far more slowly.
constexpr int64_t max_default_capacity = 1024;
/// The largest value that the parameter `most_fired` may be given.
constexpr int64_t max_capacity = 4096;

/// Returns the expected number of detection events in a shot.
double mean_detection_events(const error_model& model) {
    std::vector<double> probabilities(model.num_detectors);
    for (size_t error = 0; error < model.errors.size(); ++error)
        for (const uint32_t detector : model.detectors_of(model.errors.effects[error]))
            probabilities[detector] =
                xor_probability(probabilities[detector], model.errors.probabilities[error]);
    return std::reduce(probabilities.begin(), probabilities.end());
}

/// Returns the number of detection events to reserve scratch memory for, given their mean. That
/// costs shared memory, and so shots in flight. Detectors fire in pairs, so the variance is about
/// twice the mean.
uint32_t event_capacity(const error_model& model, double mean, const parameter_set& parameters) {
    constexpr double deviations = 7;
    constexpr int64_t min_default_capacity = 128;
    const auto likely = static_cast<int64_t>(mean + deviations * std::sqrt(2 * mean));
    return std::min<int64_t>(
        model.num_detectors,
        parameters.find<int64_t>("most_fired")
            .value_or(std::clamp(likely, min_default_capacity, max_default_capacity)));
}

/// Decodes each batch with one kernel launch. It needs no memory of its own.
class gpu_worker final : public worker {
public:
    explicit gpu_worker(const shot_decoder& decoder) : d_decoder(decoder) {}

    void enqueue([[maybe_unused]] gpu::queue& queue, [[maybe_unused]] const batch& shots) override {
        if constexpr (util::with_cuda)
            launch_kernel(queue, d_decoder, shots);
    }

private:
    const shot_decoder& d_decoder;
};

/// Decodes each batch on host threads, each of which has its own scratch memory.
class host_worker final : public worker {
public:
    host_worker(const shot_decoder& decoder, size_t num_threads)
        : d_decoder(decoder),
          d_scratch(num_threads, std::vector<uint8_t>(decoder.scratch_bytes())) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        queue.run([this, shots] {
            constexpr size_t shots_per_chunk = 16;
            for_each_shot(
                shots, shots_per_chunk, d_scratch.size(), [&](size_t thread, size_t shot) {
                    d_decoder.decode<gpu::warp_lanes>(shots, shot, d_scratch[thread].data());
                });
        });
    }

private:
    const shot_decoder& d_decoder;
    std::vector<std::vector<uint8_t>> d_scratch;
};

/// Owns the distance table and the CPU fallback, which all its workers share.
class matching_plan final : public plan_with_device_decoder {
public:
    matching_plan(const error_model& model, const parameter_set& parameters, gpu::device& device)
        : d_device(device), d_num_threads(num_threads(parameters)), d_arena(device) {
        const error_mechanisms edges = matching_edges(model, parameters);
        const double mean = mean_detection_events(model);
        d_decoder.max_detection_events = event_capacity(model, mean, parameters);
        upload_syndrome_map(model, edges);
        if (device.is_cuda() && d_decoder.scratch_bytes() > device.properties().shared_bytes)
            parameters.refuse("most_fired",
                              fmt::format("of {} needs {} bytes of shared memory, but {} has {}",
                                          d_decoder.max_detection_events, d_decoder.scratch_bytes(),
                                          device.name(), device.properties().shared_bytes));
        const size_t table_bytes = build_distance_table(model, edges, parameters);
        d_fallback.emplace(make_matcher_factory(model, edges), d_num_threads,
                           d_decoder.syndrome_map.detector_bytes,
                           d_decoder.syndrome_map.observable_bytes, device);
        d_decoder.fallback = d_fallback->mailbox();
        if constexpr (util::with_cuda)
            if (device.is_cuda())
                load_kernel(device, d_decoder);

        method =
            fmt::format("blossoms on {} MiB of {} paths, and PyMatching beyond {} fired detectors",
                        util::ceil_div(table_bytes, size_t{1} << 20),
                        d_decoder.distances.cutoff == max_path_length ? "all" : "short",
                        d_decoder.max_detection_events);
        size_batches(mean, parameters);
    }

    std::unique_ptr<worker> make_worker(size_t max_shots) const override {
        if (d_device.is_cuda())
            return std::make_unique<gpu_worker>(d_decoder);
        return std::make_unique<host_worker>(d_decoder, std::min(d_num_threads, max_shots));
    }

    std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& /*one_shot*/) const override {
        auto holder = std::make_unique<device_decoder_holder>(d_device);
        holder->decoder = device_decoder{
            d_decoder, d_device.is_cuda()
                           ? nullptr
                           : holder->memory.zeros<uint8_t>(d_decoder.scratch_bytes())};
        return holder;
    }

    uint64_t num_sent_to_cpu() const override { return d_fallback->num_served(); }

private:
    /// Uploads the syndrome map and the detectors that flip in every shot.
    void upload_syndrome_map(const error_model& model, const error_mechanisms& edges) {
        d_decoder.syndrome_map = syndrome_map_of_edges(model, edges).upload(d_arena);
        std::vector<uint32_t> deterministic(util::ceil_div(model.num_detectors, 32U));
        for (const uint32_t detector : model.detectors_of(model.deterministic_flips))
            deterministic[detector / 32] ^= 1U << detector % 32;
        d_decoder.deterministic_detectors = d_arena.upload(deterministic);
    }

    /// Builds the distance table on the device, and returns its size in bytes.
    size_t build_distance_table(const error_model& model, const error_mechanisms& edges,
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
        const distance_table table(model.num_detectors, std::move(graph), flips,
                                   parameters.get<int64_t>("table_bytes"), d_num_threads, d_device,
                                   d_arena);
        d_decoder.distances = table.view;
        d_decoder.nodes = d_arena.upload(table.nodes);
        d_decoder.scale = weights.scale;
        return table.num_bytes;
    }

    /// Sizes a batch to take some milliseconds on a GPU, and some tens of milliseconds on the CPU.
    /// A shot's cost is estimated from its number of pairs of detection events.
    void size_batches(double mean, const parameter_set& parameters) {
        constexpr double pairs_per_processor = 1 << 22;
        constexpr size_t min_shots_per_processor = 16;
        const bool is_on_gpu = d_device.is_cuda() && mean < d_decoder.max_detection_events;
        const size_t processors = is_on_gpu ? d_device.properties().num_processors : d_num_threads;
        const double pairs = 256 + mean * mean + d_decoder.syndrome_map.detector_bytes;
        batch_shots = processors * std::max(min_shots_per_processor,
                                            static_cast<size_t>(pairs_per_processor / pairs));
        num_workers = d_device.is_cuda() ? 4 : num_host_workers(parameters);
    }

    gpu::device& d_device;
    const size_t d_num_threads;
    gpu::arena d_arena;
    std::optional<cpu_fallback> d_fallback;
    shot_decoder d_decoder{};
};

} // namespace
} // namespace matching

decoder_type matching_type() {
    decoder_type type{{.name = "matching",
                       .summary = "Exact minimum-weight perfect matching, on the GPU or the CPU",
                       .parameters = {{"most_fired", parameter_type::integer, std::nullopt,
                                       "A shot with more fired detectors goes to PyMatching", 0,
                                       matching::max_capacity},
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
                           return std::make_unique<matching::matching_plan>(
                               model_to_match(model, parameters, reweighted), parameters, device);
                       }}};
    type.merges_errors_itself = has_merge_strategy;
    type.cudaq.why_not_exported = "CUDA-Q has pymatching in its place";
    return type;
}

} // namespace gr::qec::decode
