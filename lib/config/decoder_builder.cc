// This file turns one decoder's entry in the server's configuration into a served decoder. It reads
// the model, applies CUDA-Q's defaults where the entry is in CUDA-Q's form, chooses the device, and
// reports each refusal at the line of the key that caused it.

#include "config/decoder_builder.h"

#include "config/graph_builder.h"
#include "decode/api/model_parameters.h"
#include "decode/registry.h"
#include "gpu/placement.h"
#include "service/window_keys.h"

#include <fmt/format.h>

namespace gr::qec::config {
namespace {

constexpr const char* fusion_name = "nv-fusion-decoder";

/// Returns how the entry's type relates to CUDA-Q's decoders. For "auto" and plug-ins, it is empty.
decode::cudaq_profile cudaq_profile_of(const decoder_config& config) {
    const decode::decoder_type* kind = decode::find_decoder(config.type);
    return kind != nullptr ? kind->cudaq
                           : decode::cudaq_profile{.has_same_name =
                                                       config.type == service::sliding_window_name};
}

/// Returns a Stim error model as a CUDA-Q decoder with a matrix's defaults takes it: with a column
/// for each error as it was written, and `^` not split. Matching cannot take that if an error flips
/// over two detectors, so such a model stays as it is.
model as_columns(const model& source) {
    const error_model& tables = model_data::of(source).get_error_model();
    util::csr_matrix effects;
    for (size_t error = 0; error < tables.written.size(); ++error) {
        const std::span<const uint32_t> written = tables.written.targets[error];
        std::vector<uint32_t> targets(written.begin(), written.end());
        std::erase(targets, written_errors::separator);
        effects.push_back(targets);
    }
    error_model columns = model_of_columns(tables.num_detectors, tables.num_observables, effects,
                                           tables.written.probabilities);
    return columns.why_not_matchable.empty()
               ? model_data::handle_for(std::move(columns), source.round_sizes())
               : source;
}

/// Refuses `block_size` or `syndrome_size` beside a Stim error model if it differs from the
/// model's.
void check_declared_sizes(const decoder_config& config, const model& source) {
    if (config.declared_detectors != 0 && config.declared_detectors != source.num_detectors())
        config.at("syndrome_size")
            .refuse(fmt::format("is {}, but the model has {} detectors", config.declared_detectors,
                                source.num_detectors()));
    if (config.declared_errors == 0)
        return;
    const size_t num_errors = model_data::of(source).get_error_model().written.size();
    if (config.declared_errors != num_errors)
        config.at("block_size")
            .refuse(fmt::format("is {}, but the model has {} errors", config.declared_errors,
                                num_errors));
}

/// Returns the entry with our matching in place of CUDA-Q's nv-fusion-decoder. `prefix` begins that
/// decoder's arguments, and is empty unless it is inside a sliding_window. Its own keys only say
/// how it divides its work, so they are checked and dropped.
decoder_config with_our_matching(decoder_config config, const std::string& prefix) {
    using enum decode::parameter_type;
    const std::vector<decode::parameter_spec> specs{{"num_threads", integer, {}, "", 0, 1e9},
                                                    {"block_leaf_size", integer, {}, "", 0, 1e9},
                                                    {"fusion_strategy", word}};
    for (decode::parameter_spec spec : specs) {
        spec.name.insert(0, prefix);
        if (const auto given = config.arguments.extract(spec.name))
            with_error_context(config, "type", [&] {
                return decode::parameter_set(fusion_name, {spec}, {{spec.name, given.mapped()}});
            });
    }
    if (prefix.empty())
        config.type = "matching";
    else
        config.arguments["inner_decoder_name"] = std::string("matching");
    return config;
}

/// Returns the settings that do not depend on the entry's model or on its type of decoder.
service::decoder_setup common_setup(const decoder_config& config) {
    return {.id = config.id,
            .name = config.type,
            .parameters = config.arguments,
            .dispatch_mode = with_error_context(
                config, "dispatch", [&] { return service::dispatch_named(config.dispatch); }),
            .uses_scheduler = config.scheduler,
            .takes_circuit = config.circuit.has_value(),
            .windows = config.windows,
            .fails_on_give_up = config.fail_on_give_up,
            .checks_counter = config.check_counter,
            .mappings = config.mappings.declared,
            .final_mappings = config.mappings.final,
            .finds_gap = config.gap};
}

/// Returns the entry's model, from its file or its matrices. For a decoder that CUDA-Q also has,
/// matrices get CUDA-Q's default prior, and any priors of their own go into error_rate_vec instead.
model model_of(const decoder_config& config) {
    if (config.dem || config.dem_text) {
        const model result = config.dem ? model::from_dem_file(config.path_of(*config.dem))
                                        : model::from_dem_text(*config.dem_text);
        return config.has_stim_dem() && !cudaq_profile_of(config).matrix_defaults.empty()
                   ? as_columns(result)
                   : result;
    }
    if (config.circuit) {
        model result = model::from_circuit(circuit::from_file(config.path_of(*config.circuit)));
        result.num_errors(); // This refuses a circuit that has no error model.
        return result;
    }
    const decode::cudaq_profile cudaq = cudaq_profile_of(config);
    const flat_matrices& flat = *config.flat;
    return model::from_matrices(flat.checks, flat.observables,
                                cudaq.has_same_name || flat.priors.empty()
                                    ? std::vector(flat.num_errors, cudaq.default_prior)
                                    : flat.priors);
}

/// Returns the entry's custom arguments, without those of the decoder's nested maps that were left
/// empty.
parameter_map arguments_of(const decoder_config& config, const decode::factory& kind) {
    parameter_map arguments = config.arguments;
    for (const decode::parameter_spec& spec : kind.parameters) {
        const size_t dot = spec.name.find('.');
        const auto map =
            dot == std::string::npos ? arguments.end() : arguments.find(spec.name.substr(0, dot));
        if (map != arguments.end() && map->second == parameter_value(std::string()))
            arguments.erase(map);
    }
    return arguments;
}

/// Opens the entry's device, or each member of its mesh.
std::vector<gpu::device*> members_of(const decoder_config& config) {
    return with_error_context(config, config.device ? "device" : "cuda_device_id", [&] {
        return gpu::open_members(config.cuda_device_id
                                     ? fmt::format("cuda:{}", *config.cuda_device_id)
                                     : config.device.value_or("auto"));
    });
}

} // namespace

configured_decoder load_decoder(const decoder_config& config, std::vector<std::string>& warnings) {
    if (config.task_graph && config.gap)
        config.at("gap").refuse("does not go with task_graph");
    if (config.task_graph)
        return load_task_graph(config, common_setup(config), warnings);
    if (config.type == fusion_name)
        return load_decoder(with_our_matching(config, ""), warnings);
    if (const auto inner = config.arguments.find("inner_decoder_name");
        inner != config.arguments.end() && decode::to_text(inner->second) == fusion_name)
        return load_decoder(with_our_matching(config, std::string(service::inner_decoder_prefix)),
                            warnings);
    const std::string& source = config.model_key;
    model model = with_error_context(config, source, [&] { return model_of(config); });
    if (config.circuit && config.dem)
        model = with_error_context(config, "circuit", [&] {
            return model_data::with_errors(circuit::from_file(config.path_of(*config.circuit)),
                                           model);
        });
    check_declared_sizes(config, model);
    const decode::decoder_type* kind = with_error_context(config, "type", [&] {
        return config.type == service::sliding_window_name
                   ? nullptr
                   : decode::choose_decoder(config.type, model, config.arguments,
                                            config.dispatch != "host",
                                            service::extra_outputs(config.gap))
                         .kind;
    });
    service::decoder_setup setup = common_setup(config);
    if (kind != nullptr)
        setup.parameters = arguments_of(config, *kind);
    // Before 0.9, CUDA-Q dropped the empty rows of O_sparse, so older clients ask for the others.
    for (uint32_t row = 0; config.flat && row < config.flat->observables.size(); ++row)
        if (!config.flat->observables[row].empty())
            setup.listed_observables.push_back(row);
    if (config.measurements) {
        if (config.measurements->size() != model.num_detectors())
            config.at("D_sparse")
                .refuse(fmt::format("has {} rows, but the model has {} detectors",
                                    config.measurements->size(), model.num_detectors()));
        setup.measurements = service::detector_matrix_from_rows(*config.measurements);
    } else if (config.circuit && !service::has_windows(setup)) {
        setup.measurements = with_error_context(
            config, "circuit", [&] { return detector_matrix_of(*model.circuit()); });
    }
    for (const auto& [name, length] : config.row_lengths) {
        if (kind == nullptr || std::ranges::count(kind->per_error_rows, name) == 0)
            config.at(argument_key(name)).refuse("cannot be a list of lists");
        if (length != model.num_errors())
            config.at(argument_key(name))
                .refuse(fmt::format("has rows of {} numbers, but there are {} errors", length,
                                    model.num_errors()));
    }
    const decode::cudaq_profile cudaq = cudaq_profile_of(config);
    const bool takes_rates = kind == nullptr || kind->has_parameter(decode::error_rates_key);
    if (config.flat && takes_rates && !config.flat->priors.empty() && cudaq.has_same_name)
        setup.parameters.try_emplace(decode::error_rates_key, config.flat->priors);
    if (kind == nullptr) {
        if (config.flat && !setup.parameters.contains(decode::error_rates_key))
            config.at("decoder_custom_args").refuse("sliding_window needs error_rate_vec");
        return {model, kind, std::move(setup)};
    }
    if ((config.flat || config.has_stim_dem()) && !config.windows)
        setup.parameters.insert(cudaq.matrix_defaults.begin(), cudaq.matrix_defaults.end());
    for (const decode::parameter_warning& warning : with_error_context(
             config, "type", [&] { return decode::unused_parameters(*kind, setup.parameters); }))
        warnings.push_back(config.at(argument_key(warning.name)).message(warning.text));
    return {model, kind, std::move(setup)};
}

std::shared_ptr<service::served_decoder>
build_decoder(const decoder_config& config, const configured_decoder& loaded, device_loads& loads) {
    service::decoder_setup setup = loaded.setup;
    setup.device = std::ranges::min(members_of(config), {},
                                    [&](const gpu::device* device) { return loads[device]; });
    if (config.task_graph) {
        auto result = build_task_graph(config, loaded, std::move(setup));
        ++loads[result->prepared_decoder().device];
        return result;
    }
    // Work out which key to cite if the decoder is refused.
    const bool has_wrong_dispatch = setup.dispatch_mode != service::dispatch::host &&
                                    (service::has_windows(setup) || !loaded.kind->runs_on_cuda);
    const bool has_no_scheduler =
        setup.uses_scheduler && setup.dispatch_mode != service::dispatch::device_graph;
    auto result = with_error_context(
        config,
        has_wrong_dispatch ? "dispatch"
        : has_no_scheduler ? "scheduler"
        : config.windows   ? "windows"
                           : "type",
        [&] { return service::served_decoder::make(loaded.model, std::move(setup)); });
    ++loads[result->prepared_decoder().device];
    return result;
}

} // namespace gr::qec::config
