// Keeps the list of all decoders, and holds the rule for "auto". No other generic code names one.

#include "decode/registry.h"

#include "decode/bp/relay_bp.h"
#include "decode/compose/bp_osd.h"
#include "decode/compose/ensemble.h"
#include "decode/compose/error_output.h"
#include "decode/compose/qldpc_keys.h"
#include "decode/lut/lut.h"
#include "decode/matching/belief/belief_matching.h"
#include "decode/matching/matching.h"
#include "decode/plugins.h"
#include "decode/pymatching/pymatching.h"

#include <fmt/format.h>

#include <deque>
#include <mutex>

namespace gr::qec::decode {
namespace {

/// The process's list of decoders, which starts with our own and only ever grows.
struct registry {
    /// The mutex guards `types`, which is a deque so that its entries never move.
    std::mutex mutex;
    std::deque<decoder_type> types{pymatching_type(),      relay_bp_type(), matching_type(),
                                   bp_osd_type(),          qldpc_type(),    single_error_lut_type(),
                                   multi_error_lut_type(), ensemble_type(), belief_matching_type()};

    /// The registry is never destroyed, because blocks may outlive static destructors.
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

/// The rule for "auto": matching where the model allows it, and otherwise Relay-BP.
std::string_view automatic_name(const model& model, const parameter_map& parameters,
                                bool is_on_gpu) {
    // Only the matchers have this parameter, and their refusal of a model says what to do.
    if (!parameters.contains("enable_correlations") &&
        !refusal_of(*find_decoder("matching"), model).empty())
        return "relay_bp";
    return is_on_gpu ? "matching" : "pymatching";
}

/// Calls the decoder's own function for planning, and checks the result.
std::unique_ptr<plan> make_plan(const decoder_type& kind, const model& model,
                                const parameter_set& parameters, const field_set& wanted,
                                gpu::device& device) {
    std::unique_ptr<plan> result =
        kind.make_plan_for_fields != nullptr
            ? kind.make_plan_for_fields(model, parameters, wanted, device)
            : kind.make_plan(model, parameters, device);
    if (!result || result->num_workers == 0 || result->batch_shots == 0)
        throw std::runtime_error(kind.name + " made no plan, or one with no workers or no shots");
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

const decoder_type& choose_decoder(const std::string& name, const model& model,
                                   const parameter_map& parameters, bool is_on_gpu) {
    // A broken plug-in is no reason to refuse a decoder that is already there.
    if (const decoder_type* kind =
            find_decoder(name == "auto" ? automatic_name(model, parameters, is_on_gpu) : name))
        return *kind;
    std::string names = "auto";
    for (const decoder_type* kind : decoder_types()) {
        if (kind->name == name)
            return *kind;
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

void check_accepts_model(const decoder_type& kind, const model& model) {
    if (const std::string why = refusal_of(kind, model); !why.empty())
        throw std::invalid_argument(fmt::format("{} cannot decode this model: {}", kind.name, why));
}

void check_offers(const decoder_type& kind, const field_set& wanted) {
    for (const field* row : wanted.list())
        if (!kind.offers(*row))
            throw std::invalid_argument(
                fmt::format("{} has no {} to output", kind.name, row->name));
}

parameter_warnings unused_parameters(const decoder_type& kind, const parameter_map& given) {
    if (kind.unused_parameters == nullptr)
        return {};
    return kind.unused_parameters(parameter_set(kind.name, kind.parameters, given), given);
}

prepared prepare(const std::string& name, const model& model, const parameter_map& parameters,
                 gpu::device& preferred, const field_set& wanted) {
    const decoder_type& kind = choose_decoder(name, model, parameters, preferred.is_cuda());
    const parameter_set checked_parameters(
        name == "auto" ? kind.name + " (the default for this model)" : name, kind.parameters,
        parameters);
    check_accepts_model(kind, model);
    check_offers(kind, wanted);
    gpu::device& device = kind.runs_on_cuda ? preferred : gpu::host_device();
    if (!wanted.has_large())
        return {&kind,
                &device,
                make_plan(kind, model, checked_parameters, wanted, device),
                {model.num_detectors(), model.num_observables()}};

    const auto plan_inner = [&](const qec::model& inner, const parameter_map& inner_parameters) {
        return make_plan(kind, inner, parameter_set(kind.name, kind.parameters, inner_parameters),
                         wanted, device);
    };
    return with_error_outputs(kind, model, parameters, wanted, device, plan_inner);
}

} // namespace gr::qec::decode
