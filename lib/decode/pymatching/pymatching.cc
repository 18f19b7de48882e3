#include "decode/pymatching/pymatching.h"

#include "decode/api/model_parameters.h"
#include "decode/common/host_threads.h"
#include "decode/common/syndrome_map.h"
#include "decode/pymatching/graph.h"
#include "util/thread_pool.h"

#include <fmt/format.h>
#include <pymatching/sparse_blossom/driver/mwpm_decoding.h>
#include <pymatching/sparse_blossom/driver/user_graph.h>

#include <bit>
#include <cstring>
#include <numbers>

namespace gr::qec::decode {
namespace {

/// A thread's share of a batch is about this many detectors: some tens of milliseconds.
constexpr size_t detectors_per_thread = 1 << 22;
/// A thread draws shots about this many detectors at a time: more work than starting it.
constexpr size_t detectors_per_draw = 1 << 15;

class matching_team;

class matching_plan final : public plan {
public:
    matching_plan(const error_model& model, const mechanisms& edges, bool correlated,
                  size_t threads)
        : correlated(correlated), threads(threads), num_observables(model.num_observables),
          graph(make_matching_graph(model, edges, correlated)),
          certain_detectors(util::item_bytes(model.num_detectors)) {
        frame = syndrome_map_of_edges(model, edges).upload(d_tables);
        for (const uint32_t detector : model.detectors_of(model.deterministic_flips))
            util::flip_bit(certain_detectors.data(), detector);
        method = fmt::format("{} matching on {} thread{}", correlated ? "correlated" : "plain",
                             threads, threads == 1 ? "" : "s");
        num_workers = 2; // so that threads go on to the next batch during the tail of one
        batch_shots = threads * shots_in(detectors_per_thread);
    }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override;

    size_t shots_in(size_t detectors) const { return 1 + detectors / (frame.num_checks + 1); }

    const bool correlated;
    const size_t threads;
    const size_t num_observables;
    const std::unique_ptr<pm::UserGraph> graph;
    std::vector<uint8_t> certain_detectors;
    syndrome_map frame{};

private:
    gpu::arena d_tables{gpu::host_device()};
    mutable std::weak_ptr<matching_team> d_team;
};

/// One thread's matcher.
class matcher {
public:
    explicit matcher(const matching_plan& plan)
        : d_plan(plan), d_mwpm(plan.graph->to_mwpm(pm::NUM_DISTINCT_WEIGHTS, plan.correlated)) {}

    void decode(const batch& shots, size_t shot) {
        const syndrome_map& frame = d_plan.frame;
        const uint8_t* detectors = shots.detectors + shot * frame.detector_bytes;
        const bool is_solvable = !frame.breaks_a_rule(detectors, 0, 1);
        pm::total_weight_int weight = 0;
        d_flips.assign(d_plan.num_observables, 0);
        if (is_solvable)
            pm::decode_detection_events(d_mwpm, fired(detectors), d_flips.data(), weight,
                                        d_plan.correlated);

        if (shots.observables != nullptr) {
            uint8_t* prediction = shots.observables + shot * frame.observable_bytes;
            std::memcpy(prediction, frame.certain_observables, frame.observable_bytes);
            for (size_t observable = 0; observable < d_flips.size(); ++observable)
                if (d_flips[observable] != 0)
                    util::flip_bit(prediction, observable);
        }
        write_result(shots, shot, is_solvable ? shot_status::solved : shot_status::unexplained,
                     static_cast<double>(weight) / d_mwpm.flooder.graph.normalising_constant);
    }

private:
    const std::vector<uint64_t>& fired(const uint8_t* detectors) {
        d_fired.clear();
        for (size_t byte = 0; byte < d_plan.frame.detector_bytes; ++byte)
            for (unsigned ones = detectors[byte] ^ d_plan.certain_detectors[byte]; ones != 0;
                 ones &= ones - 1)
                if (const size_t bit = 8 * byte + std::countr_zero(ones);
                    bit < d_plan.frame.num_checks)
                    d_fired.push_back(bit);
        return d_fired;
    }

    const matching_plan& d_plan;
    pm::Mwpm d_mwpm;
    std::vector<uint64_t> d_fired;
    std::vector<uint8_t> d_flips;
};

/// The threads of a plan's workers, and a matcher for each.
class matching_team {
public:
    explicit matching_team(const matching_plan& plan)
        : d_plan(plan), d_matchers(plan.threads), d_threads(plan.threads) {}

    void decode(const batch& shots) {
        d_threads.for_each(num_to_do(shots), d_plan.shots_in(detectors_per_draw),
                           [&](size_t thread, size_t position) {
                               if (!shots.stop.raised())
                                   matcher_of(thread).decode(shots, shot_to_do(shots, position));
                           });
    }

private:
    /// A matcher is as large as the graph, so a thread that gets no shots makes none.
    matcher& matcher_of(size_t thread) {
        if (!d_matchers[thread])
            d_matchers[thread] = std::make_unique<matcher>(d_plan);
        return *d_matchers[thread];
    }

    const matching_plan& d_plan;
    std::vector<std::unique_ptr<matcher>> d_matchers;
    util::thread_pool d_threads;
};

/// Decodes a lone shot itself, since waking a thread would take longer.
class matching_worker final : public worker {
public:
    /// Without a team, it takes one shot at a time.
    matching_worker(const matching_plan& plan, std::shared_ptr<matching_team> team)
        : d_plan(plan), d_team(std::move(team)) {
        if (!d_team)
            own_matcher();
    }

    void enqueue(gpu::queue& queue, const batch& shots) override {
        queue.run([this, shots] {
            if (num_to_do(shots) == 1)
                own_matcher().decode(shots, shot_to_do(shots, 0));
            else if (d_team)
                d_team->decode(shots);
        });
    }

private:
    matcher& own_matcher() { return d_own ? *d_own : d_own.emplace(d_plan); }

    const matching_plan& d_plan;
    const std::shared_ptr<matching_team> d_team;
    std::optional<matcher> d_own;
};

std::unique_ptr<worker> matching_plan::make_worker(size_t most_shots) const {
    if (most_shots == 1)
        return std::make_unique<matching_worker>(*this, nullptr);
    std::shared_ptr<matching_team> team = d_team.lock();
    if (!team)
        d_team = team = std::make_shared<matching_team>(*this);
    return std::make_unique<matching_worker>(*this, std::move(team));
}

std::unique_ptr<plan> make_pymatching_plan(const model& model, const parameter_set& parameters,
                                           gpu::device&) {
    std::optional<error_model> reweighted;
    const error_model& tables = tables_to_match(model, parameters, reweighted);
    return std::make_unique<matching_plan>(tables, matching_edges(tables, parameters),
                                           parameters.get<bool>("enable_correlations"),
                                           num_threads(parameters));
}

} // namespace

matcher_maker pymatching_for(const error_model& model, const mechanisms& edges) {
    return [plan = std::make_shared<matching_plan>(model, edges, false, 1)]() -> shot_matcher {
        return [plan, own = std::make_shared<matcher>(*plan)](const batch& one_shot) {
            own->decode(one_shot, 0);
        };
    };
}

decoder_type pymatching_type() {
    decoder_type kind{
        {.name = "pymatching",
         .summary = "Minimum-weight perfect matching by PyMatching, on all CPU cores",
         .parameters = {{"enable_correlations", parameter_type::flag, false,
                         "Match twice, reweighting by the errors that were decomposed"},
                        error_rates_parameter(),
                        merge_strategy_parameter(),
                        threads_parameter()},
         .never_gives_up = true,
         .chooses_parts = true,
         .refusal = why_not_matchable,
         .make_plan = make_pymatching_plan}};
    kind.uses_correlations = [](const parameter_set& parameters) {
        return parameters.get<bool>("enable_correlations");
    };
    kind.merges_errors_itself = has_merge_strategy;
    // In CUDA-Q, every edge has the weight 1 by default.
    kind.cudaq = {.has_same_name = true,
                  .default_prior = 1 / (1 + std::numbers::e),
                  .matrix_defaults = {{merge_strategy_key, std::string("disallow")}},
                  .unexportable = {"enable_correlations"},
                  .tuning = {"threads"},
                  .exported_columns = [](const error_model& model, const parameter_set& parameters,
                                         parameter_map& arguments) {
                      arguments.erase(merge_strategy_key);
                      return matching_edges(model, parameters);
                  }};
    return kind;
}

} // namespace gr::qec::decode
