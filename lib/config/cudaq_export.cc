// This file exports a server's configuration as the flat YAML that CUDA-Q's server reads. Models in
// files or in chunks become the matrices H_sparse, O_sparse and D_sparse. A setting that CUDA-Q
// lacks is left out with a warning if it changes no answer, and is refused otherwise.

#include "config/cudaq_export.h"

#include "config/decoder_builder.h"
#include "decode/api/model_parameters.h"
#include "decode/registry.h"
#include "model/dem/model_data.h"
#include "service/window_keys.h"

#include <boost/algorithm/string.hpp>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <numeric>

namespace gr::qec::config {
namespace {

/// A decoder in the form that CUDA-Q takes.
struct flat_decoder {
    flat_matrices flat;
    /// The measurements whose parity is each detector, which become D_sparse.
    index_rows measurements;
    parameter_map arguments;
    /// The arguments that are written as rows with an entry for each error.
    std::vector<std::string> per_error_rows;
};

/// Throws std::invalid_argument, which says why the key at that position cannot be exported.
[[noreturn]] void refuse_export(const position& where, std::string_view why) {
    where.refuse(fmt::format("cannot be exported: {}", why));
}

/// Fills empty matrices with a column for each of `errors`, and a row for each of the model's
/// detectors and observables.
void set_matrices(const error_model& model, const error_mechanisms& errors, flat_matrices& into) {
    into.num_errors = errors.size();
    into.priors = errors.probabilities;
    const util::csr_matrix targets =
        util::transposed(errors.effects, model.num_detectors + model.num_observables);
    for (size_t target = 0; target < targets.size(); ++target)
        (target < model.num_detectors ? into.checks : into.observables)
            .emplace_back(targets[target].begin(), targets[target].end());
}

/// Returns D_sparse for those of the model's detectors. It refuses, at `source`, a detector that is
/// 1 when all measurements are 0.
index_rows measurements_of(const configured_decoder& loaded, const std::vector<uint32_t>& detectors,
                           const position& source) {
    const std::optional<detector_matrix>& matrix = loaded.setup.measurements;
    const auto count =
        static_cast<uint32_t>(matrix ? matrix->num_measurements : loaded.model.num_detectors());
    index_rows rows;
    bool has_last = false;
    for (const uint32_t detector : detectors) {
        std::vector<uint32_t>& row = rows.emplace_back(1, detector);
        if (matrix) {
            const parity_matrix& parities = matrix->outputs.front();
            if (std::ranges::binary_search(parities.inverted_rows, detector))
                refuse_export(source, fmt::format("detector {} is 1 when all measurements are 0, "
                                                  "which D_sparse cannot say",
                                                  detector));
            row.assign(parities.rows[detector].begin(), parities.rows[detector].end());
            std::erase_if(row, [&](uint32_t bit) { return bit >= count; });
        }
        // CUDA-Q takes no empty row, and takes the highest index as a shot's last measurement. An
        // index that is listed twice cancels, so such pairs meet both rules and change no detector.
        if (row.empty())
            row = {0, 0};
        has_last = has_last || std::ranges::count(row, count - 1) > 0;
    }
    if (!has_last)
        rows.back().insert(rows.back().end(), 2, count - 1);
    return rows;
}

/// Converts a decoder whose model is a circuit or an error model's file. Its basis and its error
/// rates are applied to the matrices.
flat_decoder flatten_model_file(const decoder_config& config, const configured_decoder& loaded,
                                const decode::parameter_set& parameters) {
    const position& source = config.at(config.model_key);
    const decode::decoder_type& kind = *loaded.kind;
    // A basis merges errors, and these parameters describe the errors before that.
    std::vector<std::string> of_whole_model = kind.per_error_rows;
    of_whole_model.emplace_back(decode::error_rate_key);
    if (parameters.has(decode::basis_key) &&
        std::ranges::any_of(of_whole_model, [&](const auto& name) { return parameters.has(name); }))
        refuse_export(config.at(argument_key(decode::basis_key)),
                      fmt::format("not with {}", fmt::join(of_whole_model, " or ")));
    auto [detectors, tables] = decode::model_to_decode(
        loaded.model, parameters, decode::with_error_rates(loaded.model, parameters));
    if (detectors.empty()) {
        detectors.resize(tables.num_detectors);
        std::iota(detectors.begin(), detectors.end(), 0);
    }
    if (!tables.deterministic_flips.empty())
        refuse_export(source, "it has an error with a probability above 0.5");
    flat_decoder result{.measurements = measurements_of(loaded, detectors, source),
                        .arguments = loaded.setup.parameters};
    set_matrices(tables,
                 kind.cudaq.exported_columns != nullptr
                     ? kind.cudaq.exported_columns(tables, parameters, result.arguments)
                     : tables.errors,
                 result.flat);
    if (result.flat.num_errors == 0)
        refuse_export(source, "it has no error");
    for (const char* applied : {decode::basis_key, decode::error_rates_key})
        result.arguments.erase(applied);
    if (kind.has_parameter(decode::error_rates_key) &&
        (parameters.has(decode::error_rates_key) || !parameters.has(decode::error_rate_key)))
        result.arguments[decode::error_rates_key] = result.flat.priors;
    return result;
}

/// Refuses the settings that CUDA-Q lacks and that change answers, and warns of those that are left
/// out. Returns the decoder's checked parameters.
decode::parameter_set check_exportable(const decoder_config& config,
                                       const decode::decoder_type& kind,
                                       const parameter_map& arguments,
                                       std::vector<std::string>& warnings) {
    decode::parameter_set parameters = with_error_context(config, "type", [&] {
        return decode::parameter_set(kind.name, kind.parameters, arguments);
    });
    if (config.windows)
        refuse_export(config.at("windows"), "CUDA-Q has no such key");
    if (!kind.cudaq.why_not_exported.empty())
        refuse_export(config.at("type"), kind.cudaq.why_not_exported);
    if (config.type == "auto" && config.flat)
        refuse_export(config.at("type"), "name the decoder");
    if (service::dispatch_named(config.dispatch) == service::dispatch::shared)
        refuse_export(config.at("dispatch"), "CUDA-Q has host and device_graph only");
    for (const auto& [key, is_on] : {std::pair("fail_on_give_up", config.fail_on_give_up),
                                     {"check_counter", config.check_counter},
                                     {"gap", config.gap}})
        if (is_on)
            refuse_export(config.at(key), "CUDA-Q has no such key");
    for (const std::string& name : kind.cudaq.unexportable)
        if (const auto& default_value =
                std::ranges::find(kind.parameters, name, &decode::parameter_spec::name)
                    ->default_value;
            parameters.has(name) && parameters.value_of(name) != default_value)
            refuse_export(config.at(argument_key(name)), "CUDA-Q has no such key");
    std::vector<std::string> left_out{"device", "core", "scheduler"};
    std::ranges::transform(kind.cudaq.tuning, std::back_inserter(left_out), argument_key);
    for (const std::string& key : left_out)
        if (config.keys.contains(key))
            warnings.push_back(config.at(key).message("is left out: CUDA-Q has no such key"));
    return parameters;
}

/// Builds the decoder on the host and discards it. That refuses what our server would, apart from
/// what depends on this machine's devices.
void build_on_host(decoder_config config, configured_decoder loaded,
                   const decode::decoder_type& kind) {
    config.cuda_device_id.reset();
    config.device = "host";
    for (const std::string& name : kind.cudaq.tuning) {
        loaded.setup.parameters.erase(name);
        loaded.setup.parameters.erase(std::string(service::inner_decoder_prefix) + name);
    }
    device_loads loads;
    build_decoder(config, loaded, loads);
}

/// Removes the arguments that CUDA-Q lacks, and adds those that it requires.
void adapt_arguments(const decoder_config& config, const decode::decoder_type& kind,
                     const decode::parameter_set& parameters, parameter_map& arguments,
                     std::vector<std::string>& warnings) {
    for (const auto* names : {&kind.cudaq.tuning, &kind.cudaq.unexportable})
        for (const std::string& name : *names)
            arguments.erase(name);
    if (kind.cudaq.complete_arguments == nullptr)
        return;
    try {
        for (const auto& [name, text] : kind.cudaq.complete_arguments(parameters, arguments))
            warnings.push_back(config.at(argument_key(name)).message(text));
    } catch (const decode::bad_parameter& error) {
        refuse_export(config.at(argument_key(error.name)), error.what());
    }
}

/// Checks and converts any decoder but a sliding_window.
flat_decoder flatten_decoder(const decoder_config& config, const configured_decoder& loaded,
                             std::vector<std::string>& warnings) {
    const decode::parameter_set parameters =
        check_exportable(config, *loaded.kind, loaded.setup.parameters, warnings);
    build_on_host(config, loaded, *loaded.kind);
    flat_decoder result =
        config.flat ? flat_decoder{*config.flat, *config.measurements, loaded.setup.parameters}
                    : flatten_model_file(config, loaded, parameters);
    adapt_arguments(config, *loaded.kind, parameters, result.arguments, warnings);
    result.per_error_rows = loaded.kind->per_error_rows;
    return result;
}

/// Checks and converts a sliding_window. Its inner decoder is checked and adapted as if the entry
/// named that decoder directly.
flat_decoder flatten_sliding_window(const decoder_config& config, const configured_decoder& loaded,
                                    std::vector<std::string>& warnings) {
    if (!config.flat)
        refuse_export(config.at("type"), "sliding_window must have matrices or dem_chunks");
    const std::string prefix(service::inner_decoder_prefix);
    decode::windows::request windows = with_error_context(
        config, "type", [&] { return service::windows_of(loaded.model, loaded.setup).request; });
    decoder_config inner = config;
    inner.type = windows.name;
    inner.keys["type"] = config.at(".inner_decoder_name");
    for (const auto& [name, value] : windows.parameters)
        inner.keys[argument_key(name)] = config.at(argument_key(prefix + name));
    const decode::decoder_type& kind = *with_error_context(inner, "type", [&] {
        return decode::choose_decoder(windows.name, loaded.model, windows.parameters).kind;
    });
    const decode::parameter_set parameters =
        check_exportable(inner, kind, windows.parameters, warnings);
    build_on_host(config, loaded, kind);
    adapt_arguments(inner, kind, parameters, windows.parameters, warnings);

    flat_decoder result{*config.flat, *config.measurements, loaded.setup.parameters};
    std::erase_if(result.arguments, [](const auto& argument) {
        return argument.first.starts_with("inner_decoder_params");
    });
    for (const auto& [name, value] : windows.parameters)
        result.arguments[prefix + name] = value;
    return result;
}

/// Writes a key and a sparse matrix in CUDA-Q's form, in which -1 ends each row's indices.
void write_rows(YAML::Emitter& out, const char* key, const index_rows& rows) {
    out << key << YAML::Flow << YAML::BeginSeq;
    for (const std::vector<uint32_t>& row : rows) {
        for (const uint32_t index : row)
            out << index;
        out << -1;
    }
    out << YAML::EndSeq;
}

/// Writes an argument's value. If `row_length` is not 0, a list is split into rows of that length.
void write_value(YAML::Emitter& out, const parameter_value& value, size_t row_length) {
    const auto* numbers = std::get_if<std::vector<double>>(&value);
    if (numbers == nullptr) {
        out << decode::to_text(value);
        return;
    }
    out << YAML::Flow << YAML::BeginSeq;
    for (size_t at = 0; at < numbers->size(); ++at) {
        if (row_length > 0 && at % row_length == 0)
            out << YAML::BeginSeq;
        out << fmt::to_string((*numbers)[at]);
        if (row_length > 0 && (at + 1) % row_length == 0)
            out << YAML::EndSeq;
    }
    out << YAML::EndSeq;
}

/// Writes `decoder_custom_args`, and turns dotted names back into nested maps. The names are
/// sorted, so each map's keys are adjacent.
void write_arguments(YAML::Emitter& out, const flat_decoder& decoder) {
    out << "decoder_custom_args" << YAML::BeginMap;
    std::vector<std::string> open_maps;
    for (const auto& [name, value] : decoder.arguments) {
        std::vector<std::string> path;
        boost::split(path, name, boost::is_any_of("."));
        while (open_maps.size() >= path.size() ||
               !std::equal(open_maps.begin(), open_maps.end(), path.begin())) {
            out << YAML::EndMap;
            open_maps.pop_back();
        }
        while (open_maps.size() + 1 < path.size())
            out << open_maps.emplace_back(path[open_maps.size()]) << YAML::BeginMap;
        out << path.back();
        write_value(out, value,
                    std::ranges::count(decoder.per_error_rows, name) > 0 ? decoder.flat.num_errors
                                                                         : 0);
    }
    for (size_t count = 0; count <= open_maps.size(); ++count)
        out << YAML::EndMap;
}

/// Loads and converts one decoder, and writes its entry.
void write_decoder(YAML::Emitter& out, const decoder_config& config,
                   std::vector<std::string>& warnings) {
    if (config.task_graph)
        refuse_export(config.at("task_graph"), "CUDA-Q reads it as it is, and it has no flat form");
    configured_decoder loaded = load_decoder(config, warnings);
    if (config.type == "auto" && !loaded.kind->cudaq.why_not_exported.empty()) {
        // CUDA-Q may have the matcher that "auto" passed over as unsound.
        const decode::decoder_type& former = decode::former_automatic_decoder(
            loaded.model, config.arguments, config.dispatch != "host");
        if (former.cudaq.why_not_exported.empty()) {
            warnings.push_back(config.at("type").message(
                fmt::format("is exported as {}, which is less accurate here than {}", former.name,
                            loaded.kind->name)));
            loaded.kind = &former;
            loaded.setup.name = former.name;
        }
    }
    const bool is_sliding = loaded.kind == nullptr;
    const flat_decoder decoder =
        (is_sliding ? flatten_sliding_window : flatten_decoder)(config, loaded, warnings);
    out << YAML::BeginMap << "id" << config.id << "type"
        << (is_sliding ? config.type : loaded.kind->name) << "dispatch" << config.dispatch;
    if (config.cuda_device_id)
        out << "cuda_device_id" << *config.cuda_device_id;
    out << "block_size" << decoder.flat.num_errors << "syndrome_size" << decoder.flat.checks.size();
    write_rows(out, "H_sparse", decoder.flat.checks);
    write_rows(out, "O_sparse", decoder.flat.observables);
    write_rows(out, "D_sparse", decoder.measurements);
    if (!decoder.arguments.empty())
        write_arguments(out, decoder);
    out << YAML::EndMap;
}

/// Writes a transport's keys into the map that is open.
void write_provider(YAML::Emitter& out, const provider_config& provider) {
    if (provider.name)
        out << "provider" << *provider.name;
    if (!provider.arguments.empty())
        out << "args" << provider.arguments;
}

/// Writes `syndrome_mapping` into the map that is open, unless it has only its default row.
void write_mappings(YAML::Emitter& out, const mapping_table& table) {
    if (table.declared == 1 && table.final == 0)
        return;
    out << "syndrome_mapping" << YAML::BeginSeq;
    for (unsigned id = 0; table.declared >> id != 0; ++id)
        if ((table.declared >> id & 1) != 0)
            out << YAML::Flow << YAML::BeginMap << "id" << id << "type"
                << ((table.final >> id & 1) != 0 ? "final" : "bulk") << YAML::EndMap;
    out << YAML::EndSeq;
}

} // namespace

std::string to_cudaq_yaml(const server_config& config, std::vector<std::string>& warnings) {
    YAML::Emitter out;
    out << YAML::BeginMap << "decoders" << YAML::BeginSeq;
    for (const decoder_config& decoder : config.decoders)
        write_decoder(out, decoder, warnings);
    out << YAML::EndSeq;
    write_mappings(out, config.decoders.front().mappings);
    if (config.transport.is_set() || config.device_transport.is_set()) {
        out << "transport" << YAML::BeginMap;
        write_provider(out, config.transport);
        if (config.device_transport.is_set()) {
            out << "device_graph" << YAML::BeginMap;
            write_provider(out, config.device_transport);
            out << YAML::EndMap;
        }
        out << YAML::EndMap;
    }
    out << YAML::EndMap << YAML::Newline;
    return out.c_str();
}

} // namespace gr::qec::config
