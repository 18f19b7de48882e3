// Keeps the list of all decoders, and holds the rule for "auto". No other generic code names one.

#include "decode/registry.h"

#include "decode/api/model_parameters.h"
#include "decode/compose/bp_osd.h"
#include "decode/compose/ensemble.h"
#include "decode/compose/error_output.h"
#include "decode/compose/predecoded_relay_bp.h"
#include "decode/compose/prior_stage.h"
#include "decode/compose/qldpc_keys.h"
#include "decode/lut/lut.h"
#include "decode/matching/belief/belief_matching.h"
#include "decode/matching/matching.h"
#include "decode/plugins.h"
#include "decode/pymatching/pymatching.h"
#include "model/dem/matching_soundness.h"
#include "model/dem/other_priors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>
#include <mutex>

namespace gr::qec::decode {
namespace {

/// The process's list of decoders, which starts with our own and only ever grows.
struct registry {
    /// The mutex guards `types`, which is a deque so that its entries never move.
    std::mutex mutex;
    std::deque<decoder_type> types{
        pymatching_type(),     predecoded_relay_bp_type(), matching_type(),        bp_osd_type(),
        qldpc_type(),          single_error_lut_type(),    multi_error_lut_type(), ensemble_type(),
        belief_matching_type()};

    /// Returns the process's one registry. It is never destroyed, because blocks may outlive static
    /// destructors.
    static registry& instance() {
        static auto* const all = new registry();
        return *all;
    }
};

/// Returns the decoders that have been registered so far, without loading the plug-ins.
std::vector<const decoder_type*> registered() {
    registry& all = registry::instance();
    const std::lock_guard lock(all.mutex);
    std::vector<const decoder_type*> types;
    for (const decoder_type& kind : all.types)
        types.push_back(&kind);
    return types;
}

/// Returns why the decoder cannot decode the model, or an empty string if it can.
std::string refusal_of(const factory& kind, const model& model) {
    return kind.refusal != nullptr ? kind.refusal(model) : "";
}

/// Returns whether the decoder has all those parameters and outputs.
bool has_all(const decoder_type& kind, const parameter_map& parameters, const field_set& wanted) {
    return std::ranges::all_of(
               parameters, [&](const auto& given) { return kind.has_parameter(given.first); }) &&
           std::ranges::all_of(wanted.list(), [&](const field* row) { return kind.offers(*row); });
}

/// Returns why a decoder that offers the gap cannot give it for the model, or an empty string.
std::string why_no_gap(const decoder_type& kind, const model& model) {
    if (model.num_observables() == 0)
        return "it has no observables, and so no logical classes";
    return kind.why_no_gap != nullptr ? kind.why_no_gap(model_data::of(model).get_error_model())
                                      : "";
}

/// Returns our own matcher, `matching`, if `is_on_gpu` is set, and otherwise `pymatching`.
const decoder_type& matcher_for(bool is_on_gpu) {
    return *find_decoder(is_on_gpu ? "matching" : "pymatching");
}

/// Returns whether a matcher's weights would differ from shot to shot.
bool has_varying_weights(const model& model) {
    return !varying_errors(model).empty() ||
           !heralds_of(model_data::of(model).get_error_model()).empty();
}

/// The rule for "auto": the quickest decoder that is sound for the model. That is matching where
/// every error is an edge in each basis, and otherwise the ensemble at a low effort. A
/// parameter or an output that the ensemble lacks selects matching or Relay-BP, whichever has it.
/// The gap needs `matching` on either back end, or the ensemble where that has none.
decoder_choice choose_automatically(const model& model, const parameter_map& parameters,
                                    bool is_on_gpu, const field_set& wanted) {
    const decoder_type& ensemble = *find_decoder("ensemble");
    const decoder_type& relay = *find_decoder("relay_bp");
    const bool wants_gap = wanted.has("gap");
    if (parameters.contains("effort"))
        return {&ensemble, parameters, "chosen for the parameter effort"};
    // Only our own matcher changes its weights between shots.
    const decoder_type& matcher = matcher_for(is_on_gpu || wants_gap || has_varying_weights(model));
    // Only the matchers have this parameter, and their refusal of a model says what to do.
    if (parameters.contains("enable_correlations"))
        return {&matcher, parameters, "chosen for the parameter enable_correlations"};

    const model_data& data = model_data::of(model);
    const bool is_matchable = data.get_error_model().why_not_matchable.empty();
    const std::string flaw = is_matchable ? why_matching_is_unsound(data.get_error_model()) : "";
    const bool needs_relay =
        !has_all(matcher, parameters, wanted) && has_all(relay, parameters, wanted);
    if (is_matchable && flaw.empty()) {
        if (wants_gap && !why_no_gap(matcher, model).empty() &&
            has_all(ensemble, parameters, wanted)) {
            decoder_choice choice{&ensemble, parameters,
                                  "chosen with effort=1 because matching has no gap for the model"};
            choice.parameters["effort"] = int64_t{1};
            return choice;
        }
        if (needs_relay &&
            (data.is_matchable_only_unrolled() || !heralds_of(data.get_error_model()).empty()))
            return {&relay, parameters, "chosen because matching lacks a parameter or an output"};
        return {&matcher, parameters,
                "chosen because every error is an edge in each basis (ensemble is more accurate, "
                "and slower)"};
    }

    const bool is_refused = !refusal_of(ensemble, model).empty();
    if (is_refused || !has_all(ensemble, parameters, wanted))
        return {is_matchable && !needs_relay ? &matcher : &relay, parameters,
                is_refused ? "chosen because the model is too large for ensemble"
                           : "chosen because ensemble lacks a parameter or an output"};
    const int64_t effort =
        !is_matchable && !wants_gap && suits_relay_bp(data.get_error_model()) ? 0 : 1;
    decoder_choice choice{
        &ensemble, parameters,
        fmt::format("chosen with effort={} because {}", effort,
                    is_matchable ? "matching is unsound: " + flaw : "the model is not matchable")};
    choice.parameters["effort"] = effort;
    return choice;
}

/// What a decoder is planned for, once written error rates and heralds have been applied.
struct adapted_problem {
    adapted_problem(const decoder_type& kind, const model& source, const parameter_set& checked,
                    parameter_map given)
        : parameters(std::move(given)), rated(source) {
        if (const auto applied = with_written_rates(source, checked, kind.chooses_parts)) {
            rated = *applied;
            parameters.erase(error_rate_key);
            parameters.erase(error_rates_key);
        }
        if (kind.reads_priors == decoder_type::priors_as::probabilities)
            heralded = with_heralds_as_priors(rated);
    }

    const model& decoded() const { return heralded ? heralded->model : rated; }

    parameter_map parameters;
    /// The model with the probabilities of `error_rate` or `error_rate_vec`, if those were applied.
    model rated;
    std::optional<heralded_model> heralded;
};

/// Returns the choice that decodes with priors that vary, or throws std::invalid_argument.
decoder_choice for_varying_priors(decoder_choice choice) {
    const decoder_type& kind = *choice.kind;
    if (kind.reads_priors == decoder_type::priors_as::nothing)
        throw std::invalid_argument(fmt::format(
            "{} takes no priors that vary from shot to shot: use matching, belief_matching, "
            "relay_bp, bp_osd or ensemble",
            kind.name));
    if (!kind.substitute.empty()) {
        choice.kind = find_decoder(kind.substitute);
        choice.reason = fmt::format("this is the decoder {}, because {} cannot change its weights "
                                    "between shots",
                                    kind.substitute, kind.name);
    }
    return choice;
}

/// Calls the decoder's own function for planning, and checks the result.
std::unique_ptr<plan> make_plan(const decoder_choice& choice, const model& model,
                                const parameter_set& parameters, const field_set& wanted,
                                gpu::device& device) {
    const decoder_type& kind = *choice.kind;
    std::unique_ptr<plan> result =
        kind.make_plan_for_fields != nullptr
            ? kind.make_plan_for_fields(model, parameters, wanted, device)
            : kind.make_plan(model, parameters, device);
    if (!result || result->num_workers == 0 || result->batch_shots == 0)
        throw std::runtime_error(kind.name + " made no plan, or one with no workers or no shots");
    if (!choice.reason.empty())
        result->method += "; " + choice.reason;
    return result;
}

} // namespace

void register_decoder(const factory& kind, int built_for) {
    if (built_for != interface_version)
        throw std::invalid_argument(
            "a decoder was built for another release of gr-qec: rebuild it");
    if (kind.name.empty() || kind.make_plan == nullptr)
        throw std::invalid_argument("a decoder needs a name and make_plan");
    decoder_type added{kind};
    if (added.counts_iterations)
        added.extra_outputs.emplace_back("iterations");
    for (const std::string& output : added.extra_outputs)
        field_named(output);
    registry& all = registry::instance();
    const std::lock_guard lock(all.mutex);
    if (kind.name == "auto" || std::ranges::count(all.types, kind.name, &factory::name) > 0)
        throw std::invalid_argument(fmt::format("the decoder name '{}' is taken", kind.name));
    all.types.push_back(std::move(added));
}

std::vector<const decoder_type*> decoder_types() {
    load_plugins();
    return registered();
}

const decoder_type* find_decoder(std::string_view name) {
    for (const decoder_type* kind : registered())
        if (kind->name == name)
            return kind;
    return nullptr;
}

decoder_choice choose_decoder(const std::string& name, const model& model,
                              const parameter_map& parameters, bool is_on_gpu,
                              const field_set& wanted) {
    if (name == "auto")
        return choose_automatically(model, parameters, is_on_gpu, wanted);
    // A broken plug-in is no reason to refuse a decoder that is already there.
    if (const decoder_type* kind = find_decoder(name))
        return {kind, parameters};
    std::string names = "auto";
    for (const decoder_type* kind : decoder_types()) {
        if (kind->name == name)
            return {kind, parameters};
        names += ", " + kind->name;
    }
    if (name == "sliding_window")
        throw std::invalid_argument("sliding_window is for the server and decoder_handler: in a "
                                    "stream, use the block window_decoder");
    if (name == "trt_decoder" || name == "chromobius")
        throw std::invalid_argument(
            fmt::format("CUDA-Q's decoder '{}' is not supported: use one of {}", name, names));
    throw std::invalid_argument(fmt::format("unknown decoder '{}': use one of {}", name, names));
}

/// The decoder that "auto" stood for in release 0.1, which is matching wherever that is possible.
const decoder_type& former_automatic_decoder(const model& model, const parameter_map& parameters,
                                             bool is_on_gpu) {
    const model_data& data = model_data::of(model);
    if (parameters.contains("enable_correlations"))
        return matcher_for(false);
    return data.get_error_model().why_not_matchable.empty() && !data.is_matchable_only_unrolled()
               ? matcher_for(is_on_gpu)
               : *find_decoder("relay_bp");
}

/// A sentence that says why that matcher is unsound for the model.
std::string soundness_warning(const decoder_type& kind, const model& model) {
    if (!kind.chooses_parts)
        return "";
    const std::string flaw = why_matching_is_unsound(model_data::of(model).get_error_model());
    return flaw.empty() ? ""
                        : fmt::format("{} is unsound for this model, because {}: ensemble may make "
                                      "far fewer mistakes",
                                      kind.name, flaw);
}

void check_accepts_model(const decoder_type& kind, const model& model) {
    if (const std::string why = refusal_of(kind, model); !why.empty())
        throw std::invalid_argument(fmt::format("{} cannot decode this model: {}", kind.name, why));
}

/// Throws std::invalid_argument if the decoder does not offer all those fields.
void check_offers(const decoder_type& kind, const field_set& wanted) {
    for (const field* row : wanted.list()) {
        if (kind.offers(*row))
            continue;
        std::vector<std::string> others;
        for (const decoder_type* other : registered())
            if (other->offers(*row))
                others.push_back(other->name);
        throw std::invalid_argument(fmt::format("{} has no {} to output: use one of {}", kind.name,
                                                row->name, fmt::join(others, ", ")));
    }
}

/// Throws std::invalid_argument if the decoder, which accepts the model, cannot give those fields
/// for it.
void check_offers_for_model(const decoder_type& kind, const model& model, const field_set& wanted) {
    check_offers(kind, wanted);
    if (const std::string why = wanted.has("gap") ? why_no_gap(kind, model) : ""; !why.empty())
        throw std::invalid_argument(
            fmt::format("{} has no gap for this model: {}", kind.name, why));
}

/// Returns warnings about the given parameters that the others leave without an effect.
parameter_warnings unused_parameters(const decoder_type& kind, const parameter_map& given) {
    if (kind.unused_parameters == nullptr)
        return {};
    return kind.unused_parameters(parameter_set(kind.name, kind.parameters, given), given);
}

/// The errors that the decoder's outputs `errors` and `marginals` have an entry for, in order.
error_table columns_of(const decoder_type& kind, const model& model,
                       const parameter_map& parameters) {
    const adapted_problem problem(kind, model, {kind.name, kind.parameters, parameters},
                                  parameters);
    return output_errors(kind, problem.decoded(), problem.parameters);
}

/// Plans the decoder of that name, on `preferred` if it can run there and otherwise on the host.
prepared prepare(const std::string& name, const model& model, const parameter_map& parameters,
                 gpu::device& preferred, const field_set& wanted) {
    return prepare(choose_decoder(name, model, parameters, preferred.is_cuda(), wanted), model,
                   preferred, wanted);
}

prepared prepare(const decoder_choice& choice, const model& model, gpu::device& preferred,
                 const field_set& wanted) {
    const decoder_type& kind = *choice.kind;
    const std::string owner =
        choice.reason.empty() ? kind.name : kind.name + " (the default for this model)";
    const adapted_problem problem(kind, model, {owner, kind.parameters, choice.parameters},
                                  choice.parameters);
    const qec::model& decoded = problem.decoded();
    check_accepts_model(kind, problem.rated);
    check_offers_for_model(kind, decoded, wanted);
    gpu::device& device = kind.runs_on_cuda ? preferred : gpu::host_device();
    const bool has_varying = !varying_errors(decoded).empty();
    const decoder_choice planned = has_varying ? for_varying_priors(choice) : choice;
    const auto plan_inner = [&](const qec::model& inner, const parameter_map& inner_parameters) {
        return make_plan(planned, inner, {owner, planned.kind->parameters, inner_parameters},
                         wanted, device);
    };
    prepared result =
        wanted.has_large()
            ? with_error_outputs(kind, decoded, problem.parameters, wanted, device, plan_inner)
            : prepared{&kind,
                       &device,
                       plan_inner(decoded, problem.parameters),
                       {model.num_detectors(), model.num_observables()}};
    if (has_varying)
        result = with_prior_stage(std::move(result), decoded,
                                  {owner, kind.parameters, problem.parameters},
                                  problem.heralded ? &*problem.heralded : nullptr);
    result.warning = choice.warning ? *choice.warning : soundness_warning(kind, problem.rated);
    return result;
}

} // namespace gr::qec::decode
