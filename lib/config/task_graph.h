// This file reads a decoder's `task_graph`, which is CUDA-Q's way to wire windows, readouts and
// XORs into a pipeline. Each output of a graph is an XOR of some of its decoders and readouts, so
// that is the form in which it is kept. docs/task-graphs.md describes the keys. A model in chunks
// is CUDA-Q's `dem_chunks`, which gives the errors one round at a time.

#pragma once

#include "config/model_keys.h"

namespace gr::qec::config {

/// A node that takes the shot's measurements.
struct node_config {
    /// What a node does with the measurements: it decodes them at once or in windows, or only reads
    /// out parities of them.
    enum class role { whole_shot, sliding_windows, parallel_windows, readout };

    role kind;
    /// The node's position and model. Except for a readout, it also has the decoder. For windows
    /// over chunks, its matrices are those of the shortest shot.
    decoder_config decoder;
    /// The model's chunks, if it has them, and the number of rounds in a shot unless it is endless.
    std::optional<chunk_model> chunks;
    std::optional<uint64_t> num_rounds;
    /// The lengths in rounds of a commit region, of a gap between two, and of a buffer region.
    uint64_t step = 0;
    uint64_t gap = 0;
    uint64_t buffer = 0;
};

/// One output of a graph.
struct output_config {
    position where;
    /// The nodes whose XOR it is, as indices into graph_config::nodes.
    std::vector<size_t> nodes;
};

/// A whole section `task_graph`.
struct graph_config {
    std::vector<node_config> nodes;
    /// The outputs that make up the corrections, in order, and the logical output.
    std::vector<output_config> corrections;
    std::optional<output_config> logical;
    /// The values of `async_streaming`, of `async_num_workers` or 0, and of `async_worker_cpus`.
    bool is_async = false;
    size_t num_workers = 0;
    std::vector<unsigned> worker_cores;
};

/// Reads an entry's task graph and the models of its nodes. `into` must already have the entry's
/// other keys. Throws std::invalid_argument for a kind of node or a wiring that is not supported.
void read_task_graph(const yaml_field& entry, const parse_context& context, decoder_config& into);

/// Reads the `edges` of a graph, given its list `nodes`, and sets the graph's outputs. `sources`
/// has the nodes of `into` that each item of the list has become: none for an xor, and otherwise
/// one, followed by a readout if the item has a logical output of its own.
void read_edges(const yaml_field& section, const std::vector<std::vector<size_t>>& sources,
                graph_config& into);

} // namespace gr::qec::config
