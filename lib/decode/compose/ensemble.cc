// Declares the decoder "ensemble", and turns its parameter `effort` into a schedule of members.

#include "decode/compose/ensemble.h"

#include "decode/common/host_threads.h"
#include "decode/compose/cascade.h"
#include "decode/compose/ensemble_driver.h"
#include "decode/compose/predecoded_relay_bp.h"
#include "decode/matching/belief/members.h"
#include "decode/members/bp_members.h"
#include "decode/predecoder/tables.h"
#include "model/dem/model_data.h"

namespace gr::qec::decode {
namespace {

/// What one value of `effort` stands for.
struct effort_level {
    /// The members of a shot that stays in doubt to the end.
    uint32_t max_members;
    ensemble::exit_rule rule;
};

/// The levels of `effort`, from 1 on. They were chosen on colour, bicycle and surface codes under
/// circuit noise.
// clang-format off
constexpr std::array<effort_level, 5> effort_levels{{
    {16,   {.max_excess = 14, .unanimous_votes = 2,  .max_spread = 2,   .min_votes = 4,  .min_gap = 2}},
    {32,   {.max_excess = 10, .unanimous_votes = 2,  .max_spread = 0.5, .min_votes = 8,  .min_gap = 2}},
    {128,  {.max_excess = 6,  .unanimous_votes = 4,  .max_spread = 2,   .min_votes = 8,  .min_gap = 2}},
    {256,  {.max_excess = 4,  .unanimous_votes = 8,  .max_spread = 2,   .min_votes = 16, .min_gap = 4}},
    {1024, {.max_excess = 1,  .unanimous_votes = 32, .max_spread = 2,   .min_votes = 64, .min_gap = 8}},
}};
// clang-format on

/// Returns the level of belief matchers for that `effort`. It was chosen on a surface code in which
/// a seventh of the detectors fire. Few such shots are easy, so most get every member.
effort_level matcher_level(int64_t effort) {
    constexpr std::array<uint32_t, effort_levels.size()> max_members{4, 8, 16, 64, 256};
    const uint32_t count = max_members.at(effort - 1);
    return {count, {.unanimous_votes = count / 2, .max_spread = HUGE_VAL, .vote_bonus = 2}};
}

/// For each `effort` from 1 on, the most members that look for the gap across one parity.
constexpr std::array<uint32_t, effort_levels.size()> forced_members{3, 3, 5, 9, 17};

constexpr int64_t default_effort = 3;

/// Appends stages that run the level's members of one kind. Each stage doubles the members so far,
/// until it has so many that their solutions would take too much memory.
void add_stages(ensemble::schedule& members, size_t kind, const effort_level& level) {
    constexpr uint32_t max_stage_members = 8;
    for (uint32_t first = 0; first < level.max_members;) {
        const uint32_t count = std::clamp(first, 1U, max_stage_members);
        members.stages.push_back({kind, first, count, level.rule});
        first += count;
    }
}

/// Puts the predecoder, if it pays off, and three legs of Relay-BP in front of an ensemble. The
/// ensemble gets the shots that they do not solve, and those that may be a single error, for which
/// BP's first solution can be a heavy one.
std::unique_ptr<plan> behind_relay_bp(std::unique_ptr<plan> second, const model& model,
                                      const tanner_graph& graph, const parameter_set& parameters,
                                      gpu::device& device) {
    const decoder_type relay = predecoded_relay_bp_type();
    const parameter_set relay_parameters(relay.name, relay.parameters,
                                         {{"num_sets", int64_t{2}},
                                          {"predecoder", predecoder::pays_off(graph)},
                                          {"threads", parameters.get<int64_t>("threads")}});
    cascade_stages stages{.first = relay.make_plan_for_fields(model, relay_parameters, {}, device),
                          .second = std::move(second),
                          .max_events_to_repeat =
                              static_cast<uint32_t>(util::longest_row(graph.checks)),
                          .packs_shots = !graph.has_varying_priors};
    stages.first->method = "Relay-BP in " + stages.first->method;
    return make_cascade(std::move(stages), {model.num_detectors(), model.num_observables()},
                        device);
}

/// Plans the ensemble. It chooses the kinds of member from the model, and their numbers from
/// `effort`. At effort 0, the ensemble runs behind Relay-BP.
std::unique_ptr<plan> make_ensemble_plan(const model& model, const parameter_set& parameters,
                                         const field_set& wanted, gpu::device& device) {
    const tanner_graph graph = tanner_graph_of(model, parameters);
    const auto effort = parameters.get<int64_t>("effort");
    if (effort == 0 && wanted.has("gap"))
        parameters.refuse("effort", "must be 1 or more for the gap, which Relay-BP does not find");
    ensemble::schedule members;
    const error_model& errors = model_data::of(model).get_error_model();
    const int64_t level_number = std::max<int64_t>(effort, 1);
    if (matching::belief::are_members_better(errors)) {
        const effort_level level = matcher_level(level_number);
        members.kinds.push_back(matching::belief::plan_members(errors, level.max_members,
                                                               num_threads(parameters), device));
        // One member of the other kind comes first. It always finds a solution, and its errors are
        // often lighter than those that a matcher's edges are assembled into.
        members.stages.push_back({1, 0, 1, {}});
        add_stages(members, 0, level);
    } else {
        add_stages(members, 0, effort_levels.at(level_number - 1));
    }
    members.kinds.push_back(members::plan_bp_members(graph, num_threads(parameters), device));
    if (wanted.has("gap"))
        members.gap = std::make_unique<ensemble::gap_plan>(
            errors, forced_members.at(level_number - 1), parameters, device);
    std::unique_ptr<plan> result =
        ensemble::make_plan(std::move(members), errors, graph, parameters, device);
    return effort > 0 ? std::move(result)
                      : behind_relay_bp(std::move(result), model, graph, parameters, device);
}

} // namespace

/// Returns whether the model is of the kind on which Relay-BP is both quicker than the ensemble and
/// seldom wrong when it converges early: one basis of a large LDPC code.
bool suits_relay_bp(const error_model& model) {
    // A smaller graph is decoded quickly anyway.
    constexpr size_t min_edges = 2000;
    // One basis of a code under circuit noise has fewer than this, and Y errors bring many more.
    constexpr size_t max_errors_per_detector = 50;
    size_t num_edges = 0;
    for (size_t error = 0; error < model.errors.size(); ++error) {
        const auto effect = model.errors.effects[error];
        const size_t num_flipped = model.detectors_of(effect).size();
        if (num_flipped <= 2 && num_flipped < effect.size())
            return false;
        num_edges += num_flipped;
    }
    return model.num_observables > 0 && num_edges >= min_edges &&
           num_edges <= max_errors_per_detector * model.num_detectors;
}

decoder_type ensemble_type() {
    decoder_type kind{
        {.name = "ensemble",
         .summary = "Many perturbed decoders, combined: close to the likeliest error on any model",
         .parameters = {{"effort", parameter_type::integer, default_effort,
                         "Higher is more accurate, and slower; 0 tries Relay-BP first", 0,
                         effort_levels.size()},
                        threads_parameter()},
         .runs_on_cuda = true,
         .never_gives_up = true,
         .refusal = members::bp_members_refusal,
         .extra_outputs = {"gap"},
         .has_slow_shots = true,
         .tolerates_unexplained = true}};
    kind.make_plan_for_fields = make_ensemble_plan;
    kind.uses_correlations = [](const parameter_set& /*parameters*/) { return true; };
    // On a GPU, Relay-BP runs in half precision, whose answers the host cannot repeat.
    kind.agree_across_back_ends = [](parameter_map& parameters) {
        const parameter_set checked("ensemble", ensemble_type().parameters, parameters);
        parameters["effort"] = std::max<int64_t>(checked.get<int64_t>("effort"), 1);
    };
    kind.reads_priors = decoder_type::priors_as::llrs;
    kind.host_seconds_per_shot = [](const error_model& model, const parameter_set& parameters) {
        constexpr double seconds_per_edge = 1.5e-8;
        // Few shots get all members. This many are typical near a code's threshold.
        constexpr std::array<double, effort_levels.size() + 1> mean_members{HUGE_VAL, 3,  6,
                                                                            16,       40, 150};
        return seconds_per_edge * static_cast<double>(model.errors.effects.entries.size() + 1) *
               mean_members.at(parameters.get<int64_t>("effort"));
    };
    kind.cudaq.why_not_exported = "CUDA-Q has no such decoder";
    return kind;
}

} // namespace gr::qec::decode
