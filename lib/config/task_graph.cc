// This file reads the nodes of a decoder's `task_graph`, and translates the shapes of CUDA-Q's
// windows into ours. task_graph_edges.cc reads the wiring between them.

#include "config/task_graph.h"

#include "model/limits.h"

#include <fmt/format.h>

#include <algorithm>

namespace gr::qec::config {
namespace {

using enum node_config::role;

constexpr int64_t max_node_rounds = 1 << 16;
constexpr size_t max_nodes = 64;
/// CUDA-Q's other kinds of node.
constexpr std::string_view unsupported_kinds[] = {"predecoder", "streaming", "ensemble", "ingest",
                                                  "decode_window"};

/// Returns a node's number of rounds under a key, or `fallback` if it has no such key.
uint64_t rounds_under(const yaml_field& node, const std::string& key, int64_t min,
                      uint64_t fallback) {
    const std::optional<yaml_field> value = node.find(key);
    return value ? value->integer(min, max_node_rounds) : fallback;
}

/// Makes a node decode whole shots, of `length` rounds if that is not 0.
void set_whole_shots(node_config& node, uint64_t length, const position& where) {
    node.kind = whole_shot;
    if (!node.chunks)
        return;
    const size_t shortest = node.chunks->chain.size();
    node.num_rounds = length != 0 ? length : node.chunks->fixed_length();
    if (node.num_rounds < shortest || (!node.chunks->repeated && node.num_rounds != shortest))
        where.refuse(fmt::format("is {}, but the phases make {}{} rounds", length,
                                 node.chunks->repeated ? "at least " : "", shortest));
}

/// Reads the keys of a `sliding_window` node. Its start guard is left out of our windows, because
/// the windows before have already explained those rounds.
void read_sliding_node(const yaml_field& item, node_config& node) {
    const auto flag = item.find("arbitrary_length");
    const bool is_arbitrary = flag && flag->flag();
    if (is_arbitrary && !(node.chunks && node.chunks->repeated))
        flag->refuse("needs dem_chunks with a repeating phase");
    const bool is_endless = is_arbitrary || (node.chunks && !node.chunks->num_rounds);
    const uint64_t size =
        rounds_under(item, "window_size", 1, is_endless ? node.chunks->chain.size() : 0);
    if (size == 0)
        return set_whole_shots(node, 0, item);
    if (node.chunks && !is_endless)
        node.num_rounds = node.chunks->num_rounds;
    node.step = rounds_under(item, "step_size", 1, 1);
    const uint64_t guard = rounds_under(item, "guard_rounds", 0, 0);
    const uint64_t start_guard = rounds_under(item, "start_guard", 0, guard);
    const uint64_t end_guard = rounds_under(item, "end_guard", 0, guard);
    if (node.step > size)
        item.at("step_size").refuse("must be at most window_size");
    if (start_guard + end_guard > 0 && node.step + start_guard + end_guard != size)
        item.refuse("has guards, so its step_size must be window_size less both guards");
    node.buffer = size - start_guard - node.step;
    if (const auto width = item.find("num_syndromes_per_round"); width && !node.chunks) {
        width->integer(1, limits::detectors.max);
        node.decoder.windows = parameter_map{{"round_sizes", width->text()}};
    } else if (node.decoder.flat && !node.chunks) {
        item.at("window_size")
            .refuse("needs rounds: give dem_chunks, or the node's num_syndromes_per_round");
    }
}

/// Reads the keys of a `parallel_window` node, and returns whether it has a logical output.
bool read_parallel_node(const yaml_field& item, node_config& node,
                        std::vector<std::string>& warnings) {
    if (!node.chunks || !node.chunks->repeated)
        item.at("type").refuse("parallel_window needs dem_chunks with a repeating phase");
    node.step = item.at("commit_rounds").integer(1, max_node_rounds);
    node.buffer = item.at("buffer_rounds").integer(1, max_node_rounds);
    node.gap = rounds_under(item, "gap_rounds", 1, node.step + 2 * node.buffer);
    node.decoder.keys.emplace(argument_key("step"), item.at("commit_rounds"));
    for (const auto& [key, value] : item.entries()) {
        if (key == "input_boundary")
            value.one_of({"columns", "truncate"});
        else if (key == "conflicting_parallel")
            value.one_of({"reject", "most_likely"});
        else if (key == "merge_identical")
            value.flag();
        else if (key == "boundary_prior")
            warnings.push_back(value.message("is not used: a window keeps the crossing faults"));
        else if (key == "verify_residual" && value.one_of({"none", "report", "fail"}) == "fail")
            node.decoder.fail_on_give_up = true;
    }
    const auto output = item.find("output");
    return output && output->one_of({"corrections", "corrections_and_logical"}) != "corrections";
}

/// Reads the nodes of one entry's graph.
class graph_reader {
public:
    graph_reader(const yaml_field& entry, const parse_context& context, const decoder_config& base)
        : d_entry(entry), d_context(context), d_base(base) {}

    /// Reads the short form, which is one node with the entry's arguments.
    void read_short_form(const yaml_field& section) {
        const bool is_sliding =
            section.at("type").one_of({"single_window", "sliding_window"}) == "sliding_window";
        node_config node{.kind = sliding_windows, .decoder = d_base};
        name_decoder(section.at("inner_type"), node.decoder);
        node.chunks = read_model(d_entry, d_context, node.decoder);
        if (is_sliding)
            read_sliding_node(section, node);
        else
            set_whole_shots(node, 0, section);
        graph.corrections = {{section, {add(std::move(node))}}};
    }

    /// Reads one item of the list `nodes`, and returns the indices of the nodes that it becomes.
    std::vector<size_t> read_node(const yaml_field& item) {
        const std::string type = item.at("type").text();
        if (type == "xor") {
            item.allow_only({"id", "type", "num_inputs", "max_in_flight"});
            return {};
        }
        if (type == "logical_readout") {
            item.allow_only(with_model_keys({"id", "type", "max_in_flight"}));
            return {add_readout(with_model(item, false), item.at("type"))};
        }
        check_keys(item, type);
        node_config node = with_model(item, true);
        bool has_logical = false;
        if (type == "parallel_window") {
            node.kind = parallel_windows;
            has_logical = read_parallel_node(item, node, d_context.warnings);
        } else if (type == "single_window") {
            set_whole_shots(node, rounds_under(item, "window_size", 1, 0),
                            item.find("window_size").value_or(item));
        } else {
            read_sliding_node(item, node);
        }
        if (!has_logical)
            return {add(std::move(node))};
        return {add(node), add_readout(node, item.at("output"))};
    }

    graph_config graph;

private:
    /// Returns whether a node's type is a kind of window, and not the name of a decoder.
    static bool is_window_kind(const std::string& type) {
        return type == "single_window" || type == "sliding_window" || type == "parallel_window";
    }

    /// Refuses a kind of node that is not supported, and a key that the node's kind lacks.
    static void check_keys(const yaml_field& item, const std::string& type) {
        const std::optional<yaml_field> inner = item.find("inner");
        if (std::ranges::count(unsupported_kinds, type) > 0 ||
            (!is_window_kind(type) && inner && inner->find("type")))
            item.at("type").refuse(
                fmt::format("the node kind '{}' is not supported: use single_window, "
                            "sliding_window, parallel_window, xor or logical_readout",
                            type));
        std::vector<std::string_view> keys{"id", "type", "inner", "max_in_flight"};
        if (type == "parallel_window")
            keys.insert(keys.end(), {"commit_rounds", "buffer_rounds", "gap_rounds", "output",
                                     "input_boundary", "boundary_prior", "merge_identical",
                                     "conflicting_parallel", "verify_residual"});
        else if (type == "single_window")
            keys.insert(keys.end(), {"window_size", "num_syndromes_per_round"});
        else
            keys.insert(keys.end(),
                        {"window_size", "step_size", "start_guard", "end_guard", "guard_rounds",
                         "arbitrary_length", "num_syndromes_per_round"});
        item.allow_only(with_model_keys(std::move(keys)));
    }

    static void name_decoder(const yaml_field& name, decoder_config& into) {
        into.type = name.text();
        into.keys.insert_or_assign("type", name);
        if (into.type == "sliding_window")
            name.refuse("must name the decoder of each window");
    }

    /// Returns a node with its own model or else the entry's, and with its decoder if it has one.
    /// Of the entry's arguments, it takes only the rates, and only with the entry's model.
    node_config with_model(const yaml_field& item, bool has_decoder) const {
        node_config node{.kind = sliding_windows, .decoder = d_base};
        decoder_config& decoder = node.decoder;
        const bool has_own_model = has_model(item);
        decoder.where = item;
        decoder.row_lengths.clear();
        std::erase_if(decoder.arguments, [&](const auto& argument) {
            return has_own_model || argument.first != "error_rate_vec";
        });
        std::erase_if(decoder.keys, [&](const auto& key) {
            return key.first.starts_with('.') && !decoder.arguments.contains(key.first.substr(1));
        });
        for (const auto& [key, value] : item.entries())
            decoder.keys.insert_or_assign(key == "inner" ? "decoder_custom_args" : key, value);
        if (has_decoder) {
            name_decoder(is_window_kind(item.at("type").text()) ? item.at("inner").at("type")
                                                                : item.at("type"),
                         decoder);
            if (const auto inner = item.find("inner"))
                read_arguments(*inner, "", decoder);
            decoder.arguments.erase("type");
        }
        node.chunks = read_model(has_own_model ? item : d_entry, d_context, decoder);
        return node;
    }

    /// Adds a node that decodes, and returns its index.
    size_t add(node_config node) {
        const bool has_windows = node.kind != whole_shot;
        if (has_windows && !node.decoder.windows)
            node.decoder.windows.emplace();
        if (has_windows && node.chunks && node.decoder.arguments.contains("error_rate_vec"))
            node.decoder.at(argument_key("error_rate_vec"))
                .refuse("does not go with windows over dem_chunks: give the phases' error_rates");
        // A second round of the repeating phase shows the errors that cross between two of them.
        if (const std::optional<chunk_model>& chunks = node.chunks)
            expand_chunks(*chunks,
                          has_windows ? chunks->chain.size() + (chunks->repeated ? 1 : 0)
                                      : *node.num_rounds,
                          d_context.bounds.max_expansion, node.decoder);
        graph.nodes.push_back(std::move(node));
        return graph.nodes.size() - 1;
    }

    /// Adds a readout of the node's model, for shots of any length that it admits.
    size_t add_readout(node_config node, const position& where) {
        if (!node.chunks || !node.chunks->has_readouts())
            where.refuse("a logical output needs dem_chunks in which a phase has m2o_sparse");
        node.kind = readout;
        node.num_rounds = node.chunks->repeated ? std::nullopt : node.chunks->num_rounds;
        graph.nodes.push_back(std::move(node));
        return graph.nodes.size() - 1;
    }

    const yaml_field& d_entry;
    const parse_context& d_context;
    const decoder_config& d_base;
};

/// Reads the keys that set a graph's threading. Those that only tune CUDA-Q's scheduler are checked
/// and dropped.
void read_threading(const yaml_field& section, graph_config& graph, decoder_config& entry) {
    constexpr int64_t max_workers = 1024;
    for (const auto& [key, value] : section.entries()) {
        entry.keys.emplace("task_graph." + key, value);
        if (key == "async_streaming") {
            graph.is_async = value.flag();
        } else if (key == "async_num_workers") {
            graph.num_workers = value.integer(0, max_workers);
        } else if (key == "async_worker_cpus") {
            for (const yaml_field& core : value.items())
                graph.worker_cores.push_back(core.integer(0, INT32_MAX));
        } else if (key == "async_coordinator_cpu") {
            // The ring's thread is the one that hands out the windows.
            if (const int64_t core = value.integer(-1, INT32_MAX);
                core >= 0 && entry.keys.emplace("core", value).second)
                entry.core = core;
        } else if (key.starts_with("async_")) {
            value.integer(0, INT64_MAX);
        }
    }
}

} // namespace

void read_task_graph(const yaml_field& entry, const parse_context& context, decoder_config& into) {
    for (const char* key : {"type", "circuit", "dem", "windows"})
        if (into.keys.contains(key))
            into.at(key).refuse("does not go with task_graph");
    if (into.dispatch != "host" || into.scheduler)
        into.at(into.scheduler ? "scheduler" : "dispatch")
            .refuse("a host thread runs a task graph, so its dispatch must be host");
    const yaml_field section = entry.at("task_graph");
    const std::optional<yaml_field> list = section.find("nodes");
    section.allow_only({list ? "nodes" : "type", list ? "edges" : "inner_type", "async_streaming",
                        "async_num_workers", "async_worker_cpus", "async_coordinator_cpu",
                        "async_spin_pause_iters", "async_queue_capacity"});
    graph_reader reader(entry, context, into);
    if (list) {
        const std::vector<yaml_field> items = list->items();
        if (items.empty() || items.size() > max_nodes)
            list->refuse(fmt::format("must list 1 to {} nodes, not {}", max_nodes, items.size()));
        std::vector<std::vector<size_t>> sources;
        for (const yaml_field& item : items)
            sources.push_back(reader.read_node(item));
        read_edges(section, sources, reader.graph);
        for (const auto& [name, value] : into.arguments)
            if (name != "error_rate_vec")
                context.warnings.push_back(
                    into.at(argument_key(name))
                        .message("is not used: each node has its own inner"));
    } else {
        reader.read_short_form(section);
    }
    read_threading(section, reader.graph, into);
    for (const node_config& node : reader.graph.nodes)
        into.fail_on_give_up |= node.decoder.fail_on_give_up;
    into.model_key = "task_graph";
    into.task_graph = std::make_shared<graph_config>(std::move(reader.graph));
}

} // namespace gr::qec::config
