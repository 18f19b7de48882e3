// This file parses the decoding server's YAML into a server_config. It checks the keys and their
// types, and refuses a fault with its file, line and key. What depends on a
// model's file or on a decoder's parameters is checked later, when the decoder is built.

#include "config/server_config.h"

#include "config/task_graph.h"
#include "model/limits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

namespace gr::qec::config {
namespace {

/// Reads a custom argument that is a list of equally long lists, and concatenates them.
void read_rows_argument(const yaml_field& value, const std::string& name, decoder_config& into) {
    std::vector<double> all;
    for (const yaml_field& row : value.items()) {
        const std::vector<double> numbers = row.numbers();
        const size_t length = into.row_lengths.try_emplace(name, numbers.size()).first->second;
        if (numbers.size() != length)
            row.refuse(
                fmt::format("has {} numbers, but the first row has {}", numbers.size(), length));
        if (all.size() + length > limits::errors.max)
            value.refuse("has too many numbers");
        all.insert(all.end(), numbers.begin(), numbers.end());
    }
    into.arguments[name] = std::move(all);
}

/// Reads the section `windows`, which turns windows on even if it is empty. Its keys are checked
/// later.
void read_windows(const yaml_field& map, decoder_config& into) {
    parameter_map& keys = into.windows.emplace();
    if (map.is_null())
        return;
    for (const auto& [key, value] : map.entries()) {
        into.keys.emplace("windows." + key, value);
        keys[key] = value.is_list() ? parameter_value(value.numbers()) : value.text();
    }
}

/// Reads a device or a mesh. A mesh that is written as a list is returned with commas between its
/// members.
std::string read_placement(const yaml_field& value) {
    if (!value.is_list())
        return value.text();
    std::vector<std::string> members;
    for (const yaml_field& item : value.items())
        members.push_back(item.text());
    if (members.empty())
        value.refuse("lists no device");
    return fmt::format("{}", fmt::join(members, ","));
}

/// Reads one entry of the list `decoders`.
decoder_config read_decoder(const yaml_field& entry, const parse_context& context) {
    entry.allow_only(
        with_model_keys({"id", "type", "task_graph", "dispatch", "cuda_device_id",
                         "decoder_custom_args", "circuit", "dem", "device", "core", "scheduler",
                         "fail_on_give_up", "check_counter", "windows", "gap"}));
    decoder_config result{.where = entry};
    result.id = entry.at("id").integer(0, UINT32_MAX);
    const std::optional<yaml_field> graph = entry.find("task_graph");
    result.type = graph ? "task_graph" : entry.at("type").text();
    for (const auto& [key, value] : entry.entries()) {
        result.keys.emplace(key, value);
        if (key == "dispatch")
            result.dispatch = value.text();
        else if (key == "cuda_device_id")
            result.cuda_device_id = value.integer(0, INT32_MAX);
        else if (key == "core")
            result.core = value.integer(0, INT32_MAX);
        else if (key == "device")
            result.device = read_placement(value);
        else if (key == "circuit" || key == "dem")
            (key == "dem" ? result.dem : result.circuit) = value.text();
        else if (key == "gap")
            result.gap = value.flag();
        else if (key == "scheduler")
            result.scheduler = value.flag();
        else if (key == "fail_on_give_up" || key == "check_counter")
            (key == "check_counter" ? result.check_counter : result.fail_on_give_up) = value.flag();
        else if (key == "decoder_custom_args" && !value.is_null())
            read_arguments(value, "", result);
        else if (key == "windows")
            read_windows(value, result);
    }
    if (result.device && result.cuda_device_id)
        result.at("device").refuse("does not go with cuda_device_id: give one of them");
    if (graph)
        read_task_graph(entry, context, result);
    else if (const std::optional<chunk_model> chunks = read_model(entry, context, result))
        expand_chunks(*chunks, chunks->fixed_length(), context.bounds.max_expansion, result);
    return result;
}

/// Reads a transport's `provider` and `args`. An empty provider counts as none.
provider_config read_provider(const yaml_field& section) {
    provider_config result{.where = section};
    if (const auto name = section.find("provider"); name && !name->text().empty())
        result.name = name->text();
    if (const auto arguments = section.find("args"))
        for (const yaml_field& item : arguments->items())
            result.arguments.push_back(item.text());
    return result;
}

/// Reads the list `syndrome_mapping`.
mapping_table read_mappings(const yaml_field& list) {
    constexpr int64_t max_id = 15;
    mapping_table table{.declared = 0};
    for (const yaml_field& row : list.items()) {
        row.allow_only({"id", "type", "vps"});
        const unsigned bit = 1U << row.at("id").integer(0, max_id);
        if ((table.declared & bit) != 0)
            row.at("id").refuse("is given twice");
        table.declared |= bit;
        if (const auto type = row.find("type"); type && type->one_of({"bulk", "final"}) == "final")
            table.final |= bit;
        if (const auto vps = row.find("vps");
            vps && (vps->items().size() != 1 || !vps->items().front().items().empty()))
            vps->refuse("must be [[]]");
    }
    table.declared |= 1;
    return table;
}

} // namespace

/// Returns the key of a custom argument in decoder_config::keys, which is a dot and then its name.
std::string argument_key(std::string_view name) { return fmt::format(".{}", name); }

void read_arguments(const yaml_field& map, const std::string& prefix, decoder_config& into) {
    constexpr size_t max_keys = 256;
    for (const auto& [key, value] : map.entries()) {
        const std::string name = prefix + key;
        if (!into.keys.emplace(argument_key(name), value).second)
            value.refuse("is given twice");
        if (into.keys.size() > max_keys)
            value.refuse("is one key too many");
        if (value.is_null() || (value.is_map() && value.entries().empty()))
            into.arguments[name] = std::string();
        else if (value.is_map())
            read_arguments(value, name + ".", into);
        else if (!value.is_list())
            into.arguments[name] = value.text();
        else if (const auto items = value.items(); !items.empty() && items.front().is_list())
            read_rows_argument(value, name, into);
        else
            into.arguments[name] = value.numbers();
    }
}

std::string decoder_config::path_of(const std::string& name) const {
    return (std::filesystem::absolute(where.file).parent_path() / name).string();
}

std::vector<std::string> decoder_config::model_files() const {
    std::vector<std::string> paths;
    for (const std::optional<std::string>& name : {dem, circuit})
        if (name)
            paths.push_back(path_of(*name));
    if (task_graph)
        for (const node_config& node : task_graph->nodes)
            std::ranges::move(node.decoder.model_files(), std::back_inserter(paths));
    return paths;
}

server_config parse_config(const std::string& text, const std::string& file,
                           const config_limits& bounds) {
    const yaml_field top = yaml_field::parse(text, file);
    if (!top.is_map())
        top.refuse("a configuration must be a map with the key decoders");
    top.allow_only({"decoders", "transport", "device", "syndrome_mapping", "data_artifacts"});
    server_config result{.transport = {.where = top}, .device_transport = {.where = top}};
    const yaml_field list = top.at("decoders");
    const std::vector<yaml_field> entries = list.items();
    if (entries.empty() || entries.size() > bounds.max_decoders)
        list.refuse(
            fmt::format("must list 1 to {} decoders, not {}", bounds.max_decoders, entries.size()));
    const parse_context context{bounds, read_artifacts(top, result.warnings), result.warnings};
    std::map<uint32_t, int> lines;
    for (const yaml_field& entry : entries) {
        const decoder_config& read = result.decoders.emplace_back(read_decoder(entry, context));
        if (const auto [first, is_new] = lines.emplace(read.id, read.at("id").line); !is_new)
            read.at("id").refuse(fmt::format("{} is taken, in line {}", read.id, first->second));
    }
    if (const auto rows = top.find("syndrome_mapping")) {
        const mapping_table mappings = read_mappings(*rows);
        for (decoder_config& item : result.decoders)
            item.mappings = mappings;
    }
    // The top-level device is the default for the decoders that name none.
    if (const auto common = top.find("device")) {
        const std::string placement = read_placement(*common);
        for (decoder_config& item : result.decoders)
            if (!item.cuda_device_id && item.keys.emplace("device", *common).second)
                item.device = placement;
    }
    if (const auto section = top.find("transport")) {
        section->allow_only({"provider", "args", "device_graph"});
        result.transport = read_provider(*section);
        if (const auto inner = section->find("device_graph")) {
            inner->allow_only({"provider", "args"});
            result.device_transport = read_provider(*inner);
            const auto is_on_host = [](const decoder_config& item) {
                return item.dispatch == "host";
            };
            if (result.device_transport.is_set() &&
                std::ranges::all_of(result.decoders, is_on_host))
                result.warnings.push_back(
                    inner->message("is not used, since every decoder's dispatch is host"));
        }
    }
    return result;
}

} // namespace gr::qec::config
