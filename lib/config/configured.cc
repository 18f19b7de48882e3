#include "config/configured.h"

#include "decode/api/unused_keys.h"
#include "gpu/placement.h"
#include "service/window_keys.h"

#include <fmt/format.h>

#include <filesystem>
#include <numbers>

namespace gr::qec::service {
namespace {

bool is_cudaq_type(const decoder_config& config) {
    return config.type == "pymatching" || config.type == "nv-qldpc-decoder" ||
           config.type == sliding_name || config.type.ends_with("_error_lut");
}

model model_of(const decoder_config& config) {
    const auto beside_config = [&](const std::string& path) {
        return (std::filesystem::absolute(config.where.file).parent_path() / path).string();
    };
    if (config.dem)
        return model::from_dem_file(beside_config(*config.dem));
    if (config.circuit) {
        model made = model::from_circuit(circuit::from_file(beside_config(*config.circuit)));
        made.num_errors(); // so that a circuit with no error model is refused here
        return made;
    }
    // CUDA-Q's defaults: matching has weights of 1, and BP priors of 0.001.
    const double prior = config.type == "pymatching" ? 1 / (1 + std::numbers::e) : 0.001;
    const matrices& flat = *config.flat;
    return model::from_matrices(flat.checks, flat.observables,
                                is_cudaq_type(config) || flat.priors.empty()
                                    ? std::vector(flat.num_errors, prior)
                                    : flat.priors);
}

/// All but the decoder's maps that were left empty.
parameter_map arguments_of(const decoder_config& config, const decode::factory& kind) {
    parameter_map given = config.arguments;
    for (const decode::parameter_spec& spec : kind.parameters) {
        const size_t dot = spec.name.find('.');
        const auto map =
            dot == std::string::npos ? given.end() : given.find(spec.name.substr(0, dot));
        if (map != given.end() && map->second == parameter_value(std::string()))
            given.erase(map);
    }
    return given;
}

std::vector<gpu::device*> members_of(const decoder_config& config) {
    return blaming(config, config.device ? "device" : "cuda_device_id", [&] {
        return gpu::open_members(config.cuda_device_id
                                     ? fmt::format("cuda:{}", *config.cuda_device_id)
                                     : config.device.value_or("auto"));
    });
}

} // namespace

configured_decoder load(const decoder_config& config, std::vector<std::string>& warnings) {
    const char* source = config.dem ? "dem" : config.circuit ? "circuit" : "H_sparse";
    const model model = blaming(config, source, [&] { return model_of(config); });
    const decode::factory* kind = blaming(config, "type", [&] {
        return config.type == sliding_name
                   ? nullptr
                   : &decode::choose(config.type, model, {}, config.dispatch != "host");
    });
    decoder_setup setup{
        .id = config.id,
        .name = config.type,
        .parameters = kind != nullptr ? arguments_of(config, *kind) : config.arguments,
        .where = blaming(config, "dispatch", [&] { return dispatch_named(config.dispatch); }),
        .uses_scheduler = config.scheduler,
        .takes_circuit = config.circuit.has_value(),
        .windows = config.windows,
        .fails_on_give_up = config.fail_on_give_up,
        .checks_counter = config.check_counter};
    if (config.measurements) {
        if (config.measurements->size() != model.num_detectors())
            config.at("D_sparse")
                .refuse(fmt::format("has {} rows, but the model has {} detectors",
                                    config.measurements->size(), model.num_detectors()));
        setup.measurements = volume_of(*config.measurements);
    } else if (config.circuit && !has_windows(setup)) {
        setup.measurements =
            blaming(config, source, [&] { return detector_matrix_of(*model.circuit()); });
    }
    for (const auto& [name, length] : config.row_lengths)
        if (name != "explicit_gammas" || length != model.num_errors())
            config.at(argument_key(name))
                .refuse(name != "explicit_gammas"
                            ? "cannot be a list of lists"
                            : fmt::format("has rows of {} numbers, but there are {} errors", length,
                                          model.num_errors()));
    if (kind == nullptr) {
        if (config.flat && !config.flat->priors.empty())
            setup.parameters.try_emplace("error_rate_vec", config.flat->priors);
        if (config.flat && !setup.parameters.contains("error_rate_vec"))
            config.at("decoder_custom_args").refuse("sliding_window needs error_rate_vec");
        return {model, kind, std::move(setup)};
    }
    const bool takes_rates =
        std::ranges::count(kind->parameters, "error_rate_vec", &decode::parameter_spec::name) > 0;
    if (config.flat && takes_rates && !config.flat->priors.empty() && is_cudaq_type(config))
        setup.parameters.try_emplace("error_rate_vec", config.flat->priors);
    if (config.flat && config.type == "pymatching" && !config.windows)
        setup.parameters.try_emplace("merge_strategy", std::string("disallow"));
    for (const decode::unused_key& each :
         blaming(config, "type", [&] { return decode::unused_keys(*kind, setup.parameters); }))
        warnings.push_back(config.at(argument_key(each.name)).says(each.why));
    return {model, kind, std::move(setup)};
}

std::shared_ptr<served_decoder> build(const decoder_config& config,
                                      const configured_decoder& loaded, device_loads& loads) {
    decoder_setup setup = loaded.setup;
    setup.device = std::ranges::min(members_of(config), {},
                                    [&](const gpu::device* each) { return loads[each]; });
    const bool is_misplaced =
        setup.where != dispatch::host && (has_windows(setup) || !loaded.kind->runs_on_cuda);
    const bool has_no_scheduler = setup.uses_scheduler && setup.where != dispatch::device_graph;
    auto made = blaming(config,
                        is_misplaced       ? "dispatch"
                        : has_no_scheduler ? "scheduler"
                        : config.windows   ? "windows"
                                           : "type",
                        [&] { return served_decoder::make(loaded.model, std::move(setup)); });
    ++loads[made->chosen().device];
    return made;
}

} // namespace gr::qec::service
