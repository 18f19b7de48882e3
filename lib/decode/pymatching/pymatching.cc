// The decoder `pymatching`, which runs PyMatching's sparse blossom algorithm on host threads. See
// O. Higgott and C. Gidney, "Sparse Blossom: correcting a million errors per core second with
// minimum-weight matching" (arXiv:2303.15933). PyMatching changes its graph while it decodes, so
// each thread has a copy of its own.

#include "decode/pymatching/pymatching.h"

#include "decode/api/model_parameters.h"
#include "decode/common/host_threads.h"
#include "decode/common/syndrome_map.h"
#include "decode/pymatching/graph.h"
#include "decode/pymatching/sparse_blossom.h"
#include "util/resource_limits.h"
#include "util/thread_pool.h"

#include <fmt/format.h>
#include <pymatching/sparse_blossom/driver/user_graph.h>

#include <bit>
#include <cstring>
#include <numbers>

namespace gr::qec::decode {
namespace {

/// A thread's share of a batch has about this many detectors, and takes some tens of milliseconds.
constexpr size_t detectors_per_thread = 1 << 22;
/// A thread takes shots with about this many detectors at a time, which is more work than waking
/// it.
constexpr size_t detectors_per_chunk = 1 << 15;

class matcher_pool;

/// Holds the graph from which each matcher makes its copy.
class pymatching_plan final : public plan {
public:
    /// It uses fewer threads than `max_threads` if their copies of the graph would not fit.
    pymatching_plan(const error_model& model, const error_mechanisms& edges, bool correlated,
                    size_t max_threads)
        : correlated(correlated), num_observables(model.num_observables),
          graph(make_pymatching_graph(model, edges, correlated)),
          safe_scale(max_weight_scale(model, edges, sparse_blossom::radius_limit)),
          threads(util::threads_that_fit(max_threads, sparse_blossom::bytes_for(*graph, correlated),
                                         "a thread's matching graph")),
          deterministic_detectors(util::item_bytes(model.num_detectors)) {
        syndrome_map = syndrome_map_of_edges(model, edges).upload(d_arena);
        for (const uint32_t detector : model.detectors_of(model.deterministic_flips))
            util::flip_bit(deterministic_detectors.data(), detector);
        method = fmt::format("{} matching on {} thread{}", correlated ? "correlated" : "plain",
                             threads, threads == 1 ? "" : "s");
        if (threads < max_threads)
            method += ", because there is no memory for more";
        // With two workers, threads go on to the next batch during the tail of one.
        num_workers = 2;
        batch_shots = threads * shots_in(detectors_per_thread);
    }

    std::unique_ptr<worker> make_worker(size_t max_shots) const override;

    /// Returns the number of shots that have about that many detectors in all. It is at least 1.
    size_t shots_in(size_t detectors) const {
        return 1 + detectors / (syndrome_map.num_checks + 1);
    }

    /// Whether each shot is matched twice, with the edges reweighted in between.
    const bool correlated;
    const size_t num_observables;
    const std::unique_ptr<pm::UserGraph> graph;
    /// With this factor from weights to integers, no shot can overflow a radius.
    const double safe_scale;
    const size_t threads;
    /// A bit for each detector that flips in every shot.
    std::vector<uint8_t> deterministic_detectors;
    qec::decode::syndrome_map syndrome_map{};

private:
    gpu::arena d_arena{gpu::host_device()};
    /// The pool that the plan's workers share. It lives for as long as one of them does.
    mutable std::weak_ptr<matcher_pool> d_pool;
};

/// PyMatching's state for one thread.
class matcher {
public:
    explicit matcher(const pymatching_plan& plan)
        : d_plan(plan), d_blossom(*plan.graph, plan.correlated, plan.safe_scale) {}

    /// Decodes one shot of the batch, and writes its outputs unless the batch is stopped first.
    void decode(const batch& shots, size_t shot) {
        const syndrome_map& map = d_plan.syndrome_map;
        const uint8_t* detectors = shots.detectors + shot * map.detector_bytes;
        // PyMatching is given only the syndromes that some set of edges explains.
        const bool is_solvable = !map.breaks_a_rule(detectors, 0, 1);
        d_flips.assign(d_plan.num_observables, 0);
        const std::optional<double> weight =
            is_solvable ? d_blossom.decode(detection_events(detectors), d_flips, shots.stop) : 0;
        if (!weight)
            return;

        if (shots.observables != nullptr) {
            uint8_t* prediction = shots.observables + shot * map.observable_bytes;
            std::memcpy(prediction, map.deterministic_observables, map.observable_bytes);
            for (size_t observable = 0; observable < d_flips.size(); ++observable)
                if (d_flips[observable] != 0)
                    util::flip_bit(prediction, observable);
        }
        write_result(shots, shot, is_solvable ? shot_status::solved : shot_status::unexplained,
                     *weight);
    }

private:
    /// Lists the shot's detection events, with the deterministic flips undone. The list is valid
    /// until the next call.
    const std::vector<uint32_t>& detection_events(const uint8_t* detectors) {
        d_detection_events.clear();
        for (size_t byte = 0; byte < d_plan.syndrome_map.detector_bytes; ++byte)
            for (unsigned ones = detectors[byte] ^ d_plan.deterministic_detectors[byte]; ones != 0;
                 ones &= ones - 1)
                if (const size_t bit = 8 * byte + std::countr_zero(ones);
                    bit < d_plan.syndrome_map.num_checks)
                    d_detection_events.push_back(bit);
        return d_detection_events;
    }

    const pymatching_plan& d_plan;
    sparse_blossom d_blossom;
    std::vector<uint32_t> d_detection_events;
    /// PyMatching's prediction, with a byte for each observable.
    std::vector<uint8_t> d_flips;
};

/// The threads that a plan's workers share, with a matcher for each thread.
class matcher_pool {
public:
    explicit matcher_pool(const pymatching_plan& plan)
        : d_plan(plan), d_matchers(plan.threads), d_threads(plan.threads) {}

    /// Decodes the shots that the batch has still to do, and returns when they are done or it is
    /// stopped.
    void decode(const batch& shots) {
        d_threads.for_each(num_to_do(shots), d_plan.shots_in(detectors_per_chunk),
                           [&](size_t thread, size_t position) {
                               if (!shots.stop.raised())
                                   matcher_of(thread).decode(shots, shot_to_do(shots, position));
                           });
    }

private:
    /// Returns the thread's matcher. That is as large as the graph, so it is made at its first use.
    matcher& matcher_of(size_t thread) {
        if (!d_matchers[thread])
            d_matchers[thread] = std::make_unique<matcher>(d_plan);
        return *d_matchers[thread];
    }

    const pymatching_plan& d_plan;
    std::vector<std::unique_ptr<matcher>> d_matchers;
    util::thread_pool d_threads;
};

/// Hands each batch to the pool. It decodes a batch of one shot itself, because waking a thread
/// would take longer.
class pymatching_worker final : public worker {
public:
    /// If `pool` is null, the worker takes only batches of one shot.
    pymatching_worker(const pymatching_plan& plan, std::shared_ptr<matcher_pool> pool)
        : d_plan(plan), d_pool(std::move(pool)) {
        if (!d_pool)
            single_shot_matcher();
    }

    void enqueue(gpu::queue& queue, const batch& shots) override {
        queue.run([this, shots] {
            if (num_to_do(shots) == 1)
                single_shot_matcher().decode(shots, shot_to_do(shots, 0));
            else if (d_pool)
                d_pool->decode(shots);
        });
    }

private:
    matcher& single_shot_matcher() {
        return d_single_shot_matcher ? *d_single_shot_matcher
                                     : d_single_shot_matcher.emplace(d_plan);
    }

    const pymatching_plan& d_plan;
    const std::shared_ptr<matcher_pool> d_pool;
    std::optional<matcher> d_single_shot_matcher;
};

std::unique_ptr<worker> pymatching_plan::make_worker(size_t max_shots) const {
    if (max_shots == 1)
        return std::make_unique<pymatching_worker>(*this, nullptr);
    std::shared_ptr<matcher_pool> pool = d_pool.lock();
    if (!pool)
        d_pool = pool = std::make_shared<matcher_pool>(*this);
    return std::make_unique<pymatching_worker>(*this, std::move(pool));
}

std::unique_ptr<plan> make_pymatching_plan(const model& model, const parameter_set& parameters,
                                           gpu::device&) {
    std::optional<error_model> reweighted;
    const error_model& errors = model_to_match(model, parameters, reweighted);
    return std::make_unique<pymatching_plan>(errors, matching_edges(errors, parameters),
                                             has_correlations(parameters), num_threads(parameters));
}

} // namespace

decoder_type pymatching_type() {
    decoder_type type{{.name = "pymatching",
                       .summary = "Minimum-weight perfect matching by PyMatching, on all CPU cores",
                       .parameters = {correlations_parameter(), error_rates_parameter(),
                                      merge_strategy_parameter(), threads_parameter()},
                       .never_gives_up = true,
                       .chooses_parts = true,
                       .refusal = why_not_matchable,
                       .make_plan = make_pymatching_plan}};
    type.uses_correlations = has_correlations;
    type.merges_errors_itself = has_merge_strategy;
    // PyMatching cannot change its weights between shots.
    type.reads_priors = decoder_type::priors_as::probabilities;
    type.substitute = "matching";
    // In CUDA-Q, every edge has the weight 1 by default.
    type.cudaq = {.has_same_name = true,
                  .default_prior = 1 / (1 + std::numbers::e),
                  .matrix_defaults = {{merge_strategy_key, std::string("independent")}},
                  .unexportable = {correlations_key},
                  .tuning = {"threads"},
                  .exported_columns = [](const error_model& model, const parameter_set& parameters,
                                         parameter_map& arguments) {
                      arguments.erase(merge_strategy_key);
                      return matching_edges(model, parameters);
                  }};
    return type;
}

} // namespace gr::qec::decode
