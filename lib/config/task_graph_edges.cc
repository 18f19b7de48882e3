// This file reads the edges of a decoder's `task_graph`. It follows them through the xor nodes, so
// that each output becomes a list of the decoders and readouts whose XOR it is.

#include "config/task_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace gr::qec::config {
namespace {

/// One end of an edge, which is written as `node` or `node.port`.
struct edge_end {
    explicit edge_end(const yaml_field& value) : where(value), node(value.text()) {
        if (const size_t dot = node.find('.'); dot != std::string::npos) {
            port = node.substr(dot + 1);
            node.resize(dot);
        }
    }

    position where;
    std::string node;
    std::string port;
};

/// Works out the value of each node in turn, as a list of the graph's nodes whose XOR it is.
class graph_wiring {
public:
    graph_wiring(const yaml_field& section, graph_config& graph) : d_graph(graph) {
        if (const auto list = section.find("edges")) {
            for (const yaml_field& edge : list->items()) {
                edge.allow_only({"from", "to"});
                d_edges.emplace_back(edge.at("from"), edge.at("to"));
            }
        }
    }

    bool has_edges() const { return !d_edges.empty(); }

    /// Adds the next item of the list `nodes`, which has become those nodes of the graph.
    void add_node(const yaml_field& item, const std::vector<size_t>& sources) {
        const std::string id = item.at("id").text();
        if (d_values.contains(id) || is_input(id) || id == "output" ||
            id.find('.') != std::string::npos)
            item.at("id").refuse("must be a new name with no dot, and not an end of the graph");
        if (!sources.empty())
            check_takes_measurements(item, id);
        d_values[id] = sources.empty() ? xor_of_inputs(item, id) : std::vector{sources.front()};
        if (sources.size() > 1)
            set_logical({item.at("output"), sources});
    }

    /// Adds the outputs, in the order of their edges, once all nodes have been added.
    void add_outputs() {
        std::set<std::string> names;
        for (const auto& [from, to] : d_edges) {
            if (to.node != "output" && !d_values.contains(to.node))
                to.where.refuse(fmt::format("there is no node '{}'", to.node));
            if (to.node != "output")
                continue;
            if (!to.port.empty() && !names.insert(to.port).second)
                to.where.refuse("has two edges: join them with an xor node");
            const output_config output{to.where, value_of(from)};
            if (std::ranges::any_of(output.nodes, [&](size_t node) {
                    return d_graph.nodes[node].kind == node_config::role::readout;
                }))
                set_logical(output);
            else
                d_graph.corrections.push_back(output);
        }
    }

private:
    static bool is_input(const std::string& name) {
        return name == "measurements" || name == "dets";
    }

    void set_logical(const output_config& output) {
        if (d_graph.logical)
            output.where.refuse("is a second logical output, but a graph may have only one");
        d_graph.logical = output;
    }

    /// Returns the value at the start of an edge, which must be a node that has been added.
    const std::vector<size_t>& value_of(const edge_end& from) const {
        const auto found = d_values.find(from.node);
        if (found == d_values.end())
            from.where.refuse(fmt::format("'{}' is not an earlier node", from.node));
        if (!from.port.empty() && from.port != "corrections")
            from.where.refuse(fmt::format("the port '{}' is not supported: name only the node, "
                                          "which gives its one value",
                                          from.port));
        return found->second;
    }

    /// Refuses the node `id` unless its only input is one edge from the measurements. A graph that
    /// lists no edges needs none.
    void check_takes_measurements(const yaml_field& item, const std::string& id) const {
        size_t count = 0;
        for (const auto& [from, to] : d_edges) {
            if (to.node == id && !is_input(from.node))
                from.where.refuse("must be measurements: only an xor node can take another node");
            count += to.node == id ? 1 : 0;
        }
        if (count != 1 && has_edges())
            item.refuse(fmt::format("needs one edge from measurements, not {}", count));
    }

    /// Returns the value of an xor node. A node that it has twice cancels.
    std::vector<size_t> xor_of_inputs(const yaml_field& item, const std::string& id) const {
        constexpr int64_t max_inputs = 64;
        std::set<std::string> open_ports{"a", "b"};
        if (const auto count = item.find("num_inputs")) {
            open_ports.clear();
            for (int64_t index = count->integer(1, max_inputs); index > 0; --index)
                open_ports.insert(fmt::format("in_{}", index - 1));
        }
        std::set<size_t> nodes;
        for (const auto& [from, to] : d_edges) {
            if (to.node != id)
                continue;
            if (open_ports.erase(to.port) == 0)
                to.where.refuse("must be a free port of the xor: a or b, or in_0 onward with "
                                "num_inputs");
            for (const size_t node : value_of(from))
                if (!nodes.insert(node).second)
                    nodes.erase(node);
        }
        if (!open_ports.empty())
            item.refuse(fmt::format("needs an edge to its port {}", *open_ports.begin()));
        if (nodes.empty())
            item.refuse("is always 0, since its inputs cancel");
        return {nodes.begin(), nodes.end()};
    }

    graph_config& d_graph;
    std::vector<std::pair<edge_end, edge_end>> d_edges;
    /// The value of each item of `nodes` that has been added, by its id.
    std::map<std::string, std::vector<size_t>> d_values;
};

} // namespace

void read_edges(const yaml_field& section, const std::vector<std::vector<size_t>>& sources,
                graph_config& into) {
    graph_wiring wiring(section, into);
    if (!wiring.has_edges() && sources.size() > 1)
        section.refuse("needs the key edges, since it has several nodes");
    const std::vector<yaml_field> items = section.at("nodes").items();
    for (size_t index = 0; index < items.size(); ++index)
        wiring.add_node(items[index], sources[index]);
    wiring.add_outputs();
    if (!wiring.has_edges() && into.nodes.front().kind != node_config::role::readout)
        into.corrections = {{section, {0}}};
    if (into.corrections.empty())
        section.refuse("needs an output with corrections");

    std::set<size_t> used;
    for (const output_config& output : into.corrections)
        used.insert(output.nodes.begin(), output.nodes.end());
    if (into.logical)
        used.insert(into.logical->nodes.begin(), into.logical->nodes.end());
    for (size_t node = 0; node < into.nodes.size(); ++node)
        if (!used.contains(node))
            into.nodes[node].decoder.where.refuse("reaches no output");
}

} // namespace gr::qec::config
