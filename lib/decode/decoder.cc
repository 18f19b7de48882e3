#include "decode/decoder.h"

#include "decode/lut/lut.h"
#include "decode/pymatching/pymatching.h"
#include "decode/relay_bp/relay_bp.h"

#include <fmt/format.h>

namespace gr::qec::decode {

const factory& choose(const std::string& name, const model& model) {
    std::string names = "auto";
    for (const factory& kind : factories()) {
        if (kind.name == name || (name == "auto" && kind.refusal(model).empty()))
            return kind;
        names += ", " + kind.name;
    }
    if (name == "sliding_window" || name == "trt_decoder" || name == "chromobius")
        throw std::invalid_argument(
            fmt::format("CUDA-Q's decoder '{}' is not supported: use one of {}", name, names));
    throw std::invalid_argument(fmt::format("unknown decoder '{}': use one of {}", name, names));
}

const std::vector<factory>& factories() {
    static const std::vector<factory> all{pymatching_factory(), relay_bp_factory(), qldpc_factory(),
                                          single_error_lut_factory(), multi_error_lut_factory()};
    return all;
}

prepared prepare(const std::string& name, const model& model, const parameter_map& parameters,
                 gpu::device& preferred) {
    const factory& kind = choose(name, model);
    const parameter_set checked(name == "auto" ? kind.name + " (the default for this model)" : name,
                                kind.parameters, parameters);
    if (const std::string why = kind.refusal(model); !why.empty())
        throw std::invalid_argument(fmt::format("{} cannot decode this model: {}", kind.name, why));
    gpu::device& device = kind.runs_on_cuda ? preferred : gpu::host_device();
    return {&kind, &device, kind.make_plan(model, checked, device)};
}

} // namespace gr::qec::decode
