// This file turns a decoder's `task_graph` into a served decoder. Each of its nodes becomes one of
// the nodes of service/shot_node.h, so its windows and decoders are those of any other entry.

#include "config/graph_builder.h"

#include "config/chunk_rounds.h"
#include "config/task_graph.h"
#include "util/cpu_cores.h"

#include <fmt/format.h>

namespace gr::qec::config {
namespace {

/// Returns the request and the limits for a node's windows.
service::served_windows windows_for(const node_config& node, const graph_config& graph,
                                    const configured_decoder& loaded) {
    service::served_windows windows = with_error_context(
        node.decoder, "type", [&] { return service::windows_of(loaded.model, loaded.setup); });
    decode::windows::request& request = windows.request;
    request.commits_early = true;
    request.step = node.step;
    request.gap = node.gap;
    request.buffer = node.buffer;
    if (node.kind == node_config::role::sliding_windows)
        request.sliding = {node.step + node.buffer, false, true};
    if (node.chunks) {
        const round_model& rounds = request.given_rounds.emplace(
            rounds_of(*node.chunks, node.num_rounds.value_or(endless_rounds)));
        if (node.chunks->num_rounds >= rounds.head.size() + rounds.tail.size())
            request.likely_length = *node.chunks->num_rounds;
    }
    size_t& num_threads = windows.limits.num_threads;
    num_threads = graph.num_workers != 0 ? graph.num_workers : num_threads;
    if (!graph.worker_cores.empty())
        num_threads = std::min(num_threads, graph.worker_cores.size());
    windows.limits.cores = graph.worker_cores;
    return windows;
}

/// Plans a node that has a decoder.
std::unique_ptr<service::shot_node> build_node(const node_config& node, const graph_config& graph,
                                               const configured_decoder& loaded) {
    std::optional<service::served_windows> windows;
    if (node.kind != node_config::role::whole_shot)
        windows = windows_for(node, graph, loaded);
    return with_error_context(node.decoder, "type", [&] {
        service::check_setup(loaded.model, loaded.setup);
        if (!windows)
            return service::make_whole_shot_node(loaded.model, loaded.setup);
        return service::make_window_node(std::make_unique<decode::windows::window_plan>(
                                             loaded.model, std::move(windows->request)),
                                         windows->limits);
    });
}

/// Returns an output's nodes. It refuses the output if they differ in their number of observables.
std::vector<size_t> checked_nodes(const output_config& output, const service::node_graph& graph) {
    const size_t first = graph.nodes[output.nodes.front()]->num_observables;
    for (const size_t node : output.nodes)
        if (graph.nodes[node]->num_observables != first)
            output.where.refuse(fmt::format("is the XOR of values with {} and with {} observables",
                                            first, graph.nodes[node]->num_observables));
    return output.nodes;
}

/// Refuses a node whose shots have fewer measurements than another node's. A decoder of whole shots
/// may have, since its D_sparse need not read the last ones.
void check_lengths(const graph_config& config, const service::node_graph& graph) {
    std::optional<uint64_t> longest;
    for (const std::unique_ptr<service::shot_node>& node : graph.nodes)
        longest = std::max(longest, node->num_measurements);
    for (size_t index = 0; index < graph.nodes.size(); ++index)
        if (const std::optional<uint64_t> own = graph.nodes[index]->num_measurements;
            own && own != longest && config.nodes[index].kind != node_config::role::whole_shot)
            config.nodes[index].decoder.where.refuse(fmt::format(
                "has shots of {} measurements, but another node has {}", *own, *longest));
}

} // namespace

/// Loads the decoder of each node that has one.
configured_decoder load_task_graph(const decoder_config& config, service::decoder_setup setup,
                                   std::vector<std::string>& warnings) {
    std::vector<configured_decoder> decoders;
    bool is_endless = true;
    for (const node_config& node : config.task_graph->nodes) {
        is_endless = is_endless && node.chunks && !node.num_rounds;
        if (node.kind == node_config::role::readout)
            continue;
        decoders.push_back(load_decoder(node.decoder, warnings));
        if (node.decoder.windows)
            setup.windows.emplace();
    }
    if (is_endless && config.mappings.final == 0)
        warnings.push_back(config.at("task_graph")
                               .message("never ends a shot, since syndrome_mapping has no row of "
                                        "the type final"));
    return {decoders.front().model, decoders.front().kind, std::move(setup), decoders};
}

/// Plans each node on that device, and checks that the nodes fit together.
service::node_graph plan_task_graph(const decoder_config& config, const configured_decoder& loaded,
                                    gpu::device& device) {
    using enum service::node_graph::partial_gets;
    const graph_config& written = *config.task_graph;
    for (const unsigned core : written.worker_cores)
        with_error_context(config, "task_graph.async_worker_cpus",
                           [&] { return util::checked_core(core); });
    service::node_graph graph{.partial = written.is_async ? once_per_commit : after_commit,
                              .ends_by_mapping = true};
    auto next = loaded.node_decoders.begin();
    for (const node_config& node : written.nodes) {
        if (node.kind == node_config::role::readout) {
            graph.nodes.push_back(service::make_readout_node(
                rounds_of(*node.chunks, node.num_rounds.value_or(endless_rounds))));
            continue;
        }
        configured_decoder decoder = *next++;
        decoder.setup.device = &device;
        graph.nodes.push_back(build_node(node, written, decoder));
    }
    check_lengths(written, graph);
    for (const output_config& output : written.corrections)
        graph.corrections.push_back(checked_nodes(output, graph));
    if (written.logical)
        graph.logical = checked_nodes(*written.logical, graph);
    return graph;
}

std::shared_ptr<service::served_decoder> build_task_graph(const decoder_config& config,
                                                          const configured_decoder& loaded,
                                                          service::decoder_setup setup) {
    service::node_graph graph = plan_task_graph(config, loaded, *setup.device);
    return with_error_context(config, "task_graph", [&] {
        return service::serve_graph(std::move(setup), std::move(graph));
    });
}

} // namespace gr::qec::config
