#include "decode/api/decoder.h"

#include "decode/bp/relay_bp.h"
#include "decode/lut/lut.h"
#include "decode/matching/matching.h"
#include "decode/osd/osd.h"
#include "decode/plugins.h"
#include "decode/pymatching/pymatching.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <mutex>

namespace gr::qec::decode {
namespace {

struct registry {
    std::mutex mutex;
    std::deque<factory> kinds{pymatching_factory(),     relay_bp_factory(),
                              matching_factory(),       bp_osd_factory(),
                              qldpc_factory(),          single_error_lut_factory(),
                              multi_error_lut_factory()};

    /// Never destroyed: blocks may outlive static destructors.
    static registry& instance() {
        static auto* const made = new registry();
        return *made;
    }
};

std::vector<const factory*> registered() {
    registry& all = registry::instance();
    const std::lock_guard lock(all.mutex);
    std::vector<const factory*> kinds;
    for (const factory& kind : all.kinds)
        kinds.push_back(&kind);
    return kinds;
}

std::string refusal_of(const factory& kind, const model& model) {
    return kind.refusal != nullptr ? kind.refusal(model) : "";
}

} // namespace

void register_decoder(const factory& kind, int built_for) {
    if (built_for != interface_version)
        throw std::invalid_argument(
            "a decoder was built for another release of gr-qec: rebuild it");
    if (kind.name.empty() || kind.make_plan == nullptr)
        throw std::invalid_argument("a decoder needs a name and make_plan");
    registry& all = registry::instance();
    const std::lock_guard lock(all.mutex);
    if (kind.name == "auto" || std::ranges::count(all.kinds, kind.name, &factory::name) > 0)
        throw std::invalid_argument(fmt::format("the decoder name '{}' is taken", kind.name));
    all.kinds.push_back(kind);
}

std::vector<const factory*> factories() {
    load_plugins();
    return registered();
}

const factory& choose(const std::string& name, const model& model) {
    // A broken plug-in is no reason to refuse a decoder that is already there.
    for (const factory* kind : registered())
        if (kind->name == name || (name == "auto" && refusal_of(*kind, model).empty()))
            return *kind;
    std::string names = "auto";
    for (const factory* kind : factories()) {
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

const factory& choose(const std::string& name, const model& model, const parameter_map& parameters,
                      bool is_on_gpu) {
    const factory& first = choose(name, model);
    const bool can_match = name == "auto" && is_on_gpu && first.name == "pymatching" &&
                           !parameters.contains("enable_correlations");
    return can_match ? choose("matching", model) : first;
}

void check_takes(const factory& kind, const model& model) {
    if (const std::string why = refusal_of(kind, model); !why.empty())
        throw std::invalid_argument(fmt::format("{} cannot decode this model: {}", kind.name, why));
}

prepared prepare(const std::string& name, const model& model, const parameter_map& parameters,
                 gpu::device& preferred) {
    const factory& kind = choose(name, model, parameters, preferred.is_cuda());
    const parameter_set checked(name == "auto" ? kind.name + " (the default for this model)" : name,
                                kind.parameters, parameters);
    check_takes(kind, model);
    gpu::device& device = kind.runs_on_cuda ? preferred : gpu::host_device();
    std::shared_ptr<const plan> made = kind.make_plan(model, checked, device);
    if (!made || made->num_workers == 0 || made->batch_shots == 0)
        throw std::runtime_error(kind.name + " made no plan, or one with no workers or no shots");
    return {&kind, &device, std::move(made)};
}

} // namespace gr::qec::decode
