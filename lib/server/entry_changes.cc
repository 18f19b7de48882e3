// This file decides what a reload does with an entry. A reload may change how a decoder decodes,
// but nothing that its clients or its ring rely on. So the decoder's state stays valid, and the new
// decoder can take over between any two calls.

#include "server/entry_changes.h"

#include "config/task_graph.h"
#include "model/dem/saved_model.h"
#include "service/window_keys.h"

#include <fmt/format.h>

namespace gr::qec::server {
namespace {

using config::configured_decoder;

bool is_same(const util::csr_matrix& one, const util::csr_matrix& other) {
    return one.starts == other.starts && one.entries == other.entries;
}

/// Returns whether two models have the same circuit, if any, and the same errors and rounds.
bool is_same(const model& one, const model& other) {
    const auto circuit_text = [](const model& each) {
        return each.circuit() ? exact_text(*each.circuit()) : std::string();
    };
    if (circuit_text(one) != circuit_text(other))
        return false;
    const saved_model first = save_model(one);
    const saved_model second = save_model(other);
    return first.is_matrix == second.is_matrix && first.probabilities == second.probabilities &&
           is_same(first.targets, second.targets) && first.round_sizes == second.round_sizes;
}

/// Returns whether two setups make the same detectors of the bits that clients enqueue. Windows
/// check a circuit's measurements themselves.
bool takes_same_bits(const service::decoder_setup& one, const service::decoder_setup& other) {
    if (!one.measurements || !other.measurements)
        return !one.measurements && !other.measurements && one.takes_circuit == other.takes_circuit;
    const parity_matrix& first = one.measurements->outputs.front();
    const parity_matrix& second = other.measurements->outputs.front();
    return one.measurements->num_measurements == other.measurements->num_measurements &&
           is_same(first.rows, second.rows) && first.inverted_rows == second.inverted_rows;
}

/// Returns whether two chunks have the same errors, measurements and readouts.
bool is_same(const config::chunk& one, const config::chunk& other) {
    const auto fields = [](const config::chunk& each) {
        return std::tie(each.priors, each.incoming, each.outgoing, each.observables, each.width,
                        each.measurements, each.readouts);
    };
    return fields(one) == fields(other);
}

bool have_same_chunks(const config::node_config& one, const config::node_config& other) {
    if (!one.chunks || !other.chunks)
        return !one.chunks && !other.chunks;
    return one.chunks->repeated == other.chunks->repeated &&
           std::ranges::equal(
               one.chunks->chain, other.chunks->chain,
               [](const auto& first, const auto& second) { return is_same(first, second); });
}

/// Returns whether two task graphs have the same nodes, outputs and threads, whatever their models.
bool have_same_wiring(const config::graph_config& one, const config::graph_config& other) {
    const auto shape_of = [](const config::node_config& node) {
        return std::tuple(node.kind, node.num_rounds, node.step, node.gap, node.buffer);
    };
    const auto logical_of = [](const config::graph_config& graph) {
        return graph.logical ? graph.logical->nodes : std::vector<size_t>();
    };
    const auto nodes = &config::output_config::nodes;
    return std::ranges::equal(one.nodes, other.nodes, {}, shape_of, shape_of) &&
           std::ranges::equal(one.corrections, other.corrections, {}, nodes, nodes) &&
           logical_of(one) == logical_of(other) && one.is_async == other.is_async &&
           one.num_workers == other.num_workers && one.worker_cores == other.worker_cores;
}

/// Throws std::invalid_argument at `where` if a decoder, or that of a graph's node, would take
/// other bits or give other results.
void refuse_other_shots(const configured_decoder& before, const configured_decoder& after,
                        const config::position& where) {
    const char* changed =
        after.model.num_detectors() != before.model.num_detectors() ? "the number of detectors"
        : after.model.num_observables() != before.model.num_observables()
            ? "the number of observables"
        : !takes_same_bits(after.setup, before.setup) ? "how the enqueued bits make the detectors"
        : after.setup.listed_observables != before.setup.listed_observables
            ? "which rows of O_sparse are empty"
            : nullptr;
    if (changed != nullptr)
        where.refuse(fmt::format("changing {} needs a restart", changed));
    for (size_t node = 0; node < after.node_decoders.size(); ++node)
        refuse_other_shots(before.node_decoders[node], after.node_decoders[node], where);
}

bool is_same_decoder(const configured_decoder& one, const configured_decoder& other) {
    return one.setup.name == other.setup.name && one.setup.parameters == other.setup.parameters &&
           one.setup.fails_on_give_up == other.setup.fails_on_give_up &&
           is_same(one.model, other.model) &&
           std::ranges::equal(one.node_decoders, other.node_decoders, is_same_decoder);
}

} // namespace

/// Throws std::invalid_argument, with the key's line, if `after` changes what a reload cannot.
void refuse_fixed_changes(const loaded_entry& before, const loaded_entry& after) {
    const config::decoder_config& old_config = before.config;
    const config::decoder_config& config = after.config;
    const auto require_same = [&](const char* key, bool is_unchanged, const char* what) {
        if (!is_unchanged)
            config.at(key).refuse(fmt::format("changing {} needs a restart", what));
    };
    require_same("dispatch", config.dispatch == old_config.dispatch, "the dispatch");
    require_same("scheduler", config.scheduler == old_config.scheduler, "the scheduler");
    require_same("device", config.device == old_config.device, "the device");
    require_same("cuda_device_id", config.cuda_device_id == old_config.cuda_device_id,
                 "the device");
    require_same("core", config.core == old_config.core, "the core");
    require_same("check_counter", config.check_counter == old_config.check_counter,
                 "check_counter");
    require_same("gap", config.gap == old_config.gap, "whether there is a gap");
    require_same("syndrome_mapping",
                 config.mappings.declared == old_config.mappings.declared &&
                     config.mappings.final == old_config.mappings.final,
                 "syndrome_mapping");
    require_same("task_graph",
                 config.task_graph && old_config.task_graph
                     ? have_same_wiring(*config.task_graph, *old_config.task_graph)
                     : !config.task_graph && !old_config.task_graph,
                 "a task graph's nodes, edges or threads");
    require_same("windows",
                 config.windows == old_config.windows &&
                     service::has_windows(after.loaded.setup) ==
                         service::has_windows(before.loaded.setup),
                 "the windows");
    refuse_other_shots(before.loaded, after.loaded, config.at(config.model_key));
}

/// Returns whether two entries that refuse_fixed_changes() accepts would give the same decoder.
bool decode_alike(const loaded_entry& one, const loaded_entry& other) {
    return is_same_decoder(one.loaded, other.loaded) &&
           (!one.config.task_graph ||
            std::ranges::equal(one.config.task_graph->nodes, other.config.task_graph->nodes,
                               have_same_chunks));
}

} // namespace gr::qec::server
