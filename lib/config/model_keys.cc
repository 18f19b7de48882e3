// This file reads a decoder's model from the server's YAML. That is CUDA-Q's flat matrices, its
// chunks, or a Stim error model, or else one of our own keys for a file. It checks the sizes of the
// matrices, but opens no file.

#include "config/model_keys.h"

#include "model/limits.h"

#include <fmt/format.h>

#include <algorithm>

namespace gr::qec::config {
namespace {

/// The keys that each give a whole model.
constexpr const char* source_keys[] = {"circuit", "dem", "stim_dem", "stim_dem_path", "dem_chunks"};
/// The keys that give a model in CUDA-Q's flat form.
constexpr const char* flat_keys[] = {"block_size", "syndrome_size", "H_sparse", "O_sparse",
                                     "D_sparse"};

/// Returns whether a key is absent, 0 or an empty list, as CUDA-Q writes the keys that are not set.
bool is_blank(const std::optional<yaml_field>& value) {
    return !value || (value->is_list() ? value->items().empty() : value->text() == "0");
}

/// Reads D_sparse, which lists for each detector the measurements whose parity it is.
index_rows read_measurements(const yaml_field& matrix) {
    index_rows rows = matrix.rows(limits::measurements.max, "the most measurements");
    for (size_t row = 0; row < rows.size(); ++row)
        if (rows[row].empty())
            matrix.refuse(fmt::format("row {} is empty, but a detector needs a measurement", row));
    return rows;
}

/// Reads a model in the flat form, and checks its matrices against the two declared sizes.
void read_flat(const yaml_field& entry, decoder_config& into) {
    const int64_t num_errors = entry.at("block_size").integer(1, limits::errors.max);
    const size_t num_detectors = entry.at("syndrome_size").integer(1, limits::detectors.max);
    flat_matrices& flat = into.flat.emplace(flat_matrices{static_cast<uint32_t>(num_errors)});
    flat.checks = entry.at("H_sparse").rows(num_errors, "block_size");
    flat.observables = entry.at("O_sparse").rows(num_errors, "block_size");
    into.measurements = read_measurements(entry.at("D_sparse"));
    for (const auto& [key, count] : {std::pair("H_sparse", flat.checks.size()),
                                     std::pair("D_sparse", into.measurements->size())})
        if (count != num_detectors)
            into.at(key).refuse(
                fmt::format("has {} rows, but syndrome_size is {}", count, num_detectors));
    // In H alone, an index that is repeated counts once.
    for (std::vector<uint32_t>& row : flat.checks) {
        std::ranges::sort(row);
        row.erase(std::unique(row.begin(), row.end()), row.end());
    }
}

/// Returns the kind and the value of the model under a key, which may be the name of an artifact.
std::pair<std::string, yaml_field> resolved(const std::string& key, const yaml_field& value,
                                            const artifact_table& artifacts) {
    const bool is_name =
        key == "dem_chunks"
            ? !value.is_map() && !value.is_list()
            : key == "stim_dem" && value.text().find_first_of(" \t\r\n") == std::string::npos;
    if (!is_name)
        return {key, value};
    const auto found = artifacts.find(value.text());
    if (found == artifacts.end())
        value.refuse(fmt::format("data_artifacts has no entry '{}'", value.text()));
    const auto& [kind, contents] = found->second;
    if (kind == "window" || kind == "edem_path")
        contents.refuse(
            "is not supported: give the model as dem_chunks, stim_dem or stim_dem_path");
    if (!kind.starts_with(key))
        value.refuse(fmt::format("names an entry of data_artifacts that has {}", kind));
    return found->second;
}

/// Reads the keys of the flat form that may stand beside another source, and refuses the rest.
void read_keys_beside(const yaml_field& holder, decoder_config& into) {
    for (const std::string key : flat_keys) {
        const std::optional<yaml_field> value = holder.find(key);
        if (is_blank(value))
            continue;
        if (key == "D_sparse" && into.circuit)
            value->refuse("does not go with circuit, which gives it");
        else if (key == "D_sparse" && (into.dem || into.dem_text))
            into.measurements = read_measurements(*value);
        else if (key == "block_size" && into.has_stim_dem())
            into.declared_errors = value->integer(1, limits::errors.max);
        else if (key == "syndrome_size" && into.has_stim_dem())
            into.declared_detectors = value->integer(1, limits::detectors.max);
        else
            value->refuse(fmt::format("does not go with {}, which gives it", into.model_key));
    }
    if (into.has_stim_dem() && !into.measurements)
        holder.refuse(fmt::format("needs the key D_sparse beside {}", into.model_key));
}

/// Reads an `error_rate_vec` that stands beside the matrices.
void read_error_rates(const yaml_field& rates, decoder_config& into) {
    if (!into.flat)
        rates.refuse(fmt::format("does not go with {}, which gives it", into.model_key));
    if (into.arguments.contains("error_rate_vec"))
        rates.refuse("is also among the decoder's arguments: give it once");
    into.flat->priors = read_probabilities(rates, into.flat->num_errors, "block_size");
}

} // namespace

/// Reads `data_artifacts` from the top of the file, if it is there.
artifact_table read_artifacts(const yaml_field& top, std::vector<std::string>& warnings) {
    artifact_table artifacts;
    const std::optional<yaml_field> section = top.find("data_artifacts");
    if (!section)
        return artifacts;
    for (const auto& [name, artifact] : section->entries()) {
        artifact.allow_only(
            {"dem_chunks", "stim_dem", "stim_dem_path", "window", "edem_path", "sha256"});
        for (const auto& [key, value] : artifact.entries()) {
            if (key == "sha256")
                warnings.push_back(value.message("is not checked"));
            else if (!artifacts.emplace(name, std::pair(key, value)).second)
                value.refuse(fmt::format("does not go with {}", artifacts.at(name).first));
        }
        if (!artifacts.contains(name))
            artifact.refuse("needs one of dem_chunks, stim_dem and stim_dem_path");
    }
    return artifacts;
}

/// Returns `keys`, and CUDA-Q's keys for a model.
std::vector<std::string_view> with_model_keys(std::vector<std::string_view> keys) {
    keys.insert(keys.end(), std::begin(flat_keys), std::end(flat_keys));
    keys.insert(keys.end(), {"error_rate_vec", "dem_chunks", "stim_dem", "stim_dem_path"});
    return keys;
}

bool has_model(const yaml_field& holder) {
    return std::ranges::any_of(with_model_keys({}), [&](std::string_view key) {
        return holder.find(std::string(key)).has_value();
    });
}

std::optional<chunk_model> read_model(const yaml_field& holder, const parse_context& context,
                                      decoder_config& into) {
    std::optional<chunk_model> chunks;
    for (const std::string key : source_keys) {
        const std::optional<yaml_field> value = holder.find(key);
        if (!value || (key.starts_with("stim_dem") && value->text().empty()))
            continue;
        if (key == "dem_chunks" && !is_blank(holder.find("H_sparse"))) {
            context.warnings.push_back(value->message("is not used, since H_sparse is given"));
            continue;
        }
        // Beside a circuit, which then only makes the detectors, `dem` gives the errors.
        if (!into.model_key.empty() && key != "dem")
            value->refuse(fmt::format("does not go with {}: give one of them", into.model_key));
        into.model_key = key;
        const auto [kind, contents] = resolved(key, *value, context.artifacts);
        if (kind == "dem_chunks")
            chunks = read_chunks(contents, context.warnings);
        else if (kind == "stim_dem")
            into.dem_text = contents.text();
        else if (kind == "stim_dem_path")
            into.dem = contents.text();
    }
    if (!into.model_key.empty()) {
        read_keys_beside(holder, into);
    } else if (holder.find("H_sparse") || holder.find("block_size")) {
        into.model_key = "H_sparse";
        read_flat(holder, into);
    } else {
        holder.refuse("needs a model: circuit, dem, stim_dem, stim_dem_path, dem_chunks, or "
                      "H_sparse and its like");
    }
    if (const auto rates = holder.find("error_rate_vec"); rates && !rates->items().empty())
        read_error_rates(*rates, into);
    return chunks;
}

} // namespace gr::qec::config
