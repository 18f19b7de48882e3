// This file has the decoding server's YAML configuration as plain structs, and its parser. They
// hold what was written, with the position of each key for error messages. No model file is read
// and no decoder is looked up yet. docs/server-configuration.md describes the keys.

#pragma once

#include "config/yaml_field.h"

#include <gnuradio/qec/decode/parameters.h>

namespace gr::qec::config {

/// A sparse binary matrix, as the column indices of the ones in each row.
using index_rows = std::vector<std::vector<uint32_t>>;

/// An error model in CUDA-Q's flat form, which is two matrices with a column for each error.
struct flat_matrices {
    uint32_t num_errors = 0;
    /// The errors that flip each detector, from H_sparse.
    index_rows checks;
    /// The errors that flip each observable, from O_sparse.
    index_rows observables;
    /// The probability of each error from `dem_chunks` or the entry's `error_rate_vec`, or empty.
    std::vector<double> priors;
};

/// Returns the key of a custom argument in decoder_config::keys, which is a dot and then its name.
std::string argument_key(std::string_view name);

/// The rows of `syndrome_mapping`, as sets with a bit for each id.
struct mapping_table {
    uint16_t declared = 1;
    /// The rows whose type is `final`.
    uint16_t final = 0;
};

struct graph_config;

/// One entry of the list `decoders`, or the decoder of a task graph's node. A field with no comment
/// holds the YAML key of the same name.
struct decoder_config {
    /// The position of the entry itself.
    position where;
    /// The position of each key that the entry has. A custom argument is listed under
    /// argument_key(), and a key k of `windows` under "windows.k".
    std::map<std::string, position> keys;

    uint32_t id = 0;
    std::string type;
    std::string dispatch = "host";
    std::optional<int> cuda_device_id;
    /// A device or a mesh, from the entry or else from the top of the file. A list is joined by
    /// commas.
    std::optional<std::string> device;
    /// The CPU core to which the ring's host thread is pinned.
    std::optional<unsigned> core;
    bool scheduler = false;
    bool fail_on_give_up = false;
    bool check_counter = false;
    bool gap = false;
    /// The file's `syndrome_mapping`.
    mapping_table mappings;

    /// Exactly one of these five gives the model. The second and the third are paths, as they were
    /// written. `stim_dem_path` also sets `dem`, and `stim_dem` sets `dem_text`.
    std::optional<flat_matrices> flat;
    std::optional<std::string> circuit;
    std::optional<std::string> dem;
    std::optional<std::string> dem_text;
    std::shared_ptr<const graph_config> task_graph;
    /// The key that gives the model, for messages.
    std::string model_key;
    /// The values of `block_size` and `syndrome_size` beside a Stim error model, or 0.
    size_t declared_errors = 0;
    size_t declared_detectors = 0;
    /// The measurements whose parity is each detector, from D_sparse or `dem_chunks`.
    std::optional<index_rows> measurements;

    /// The contents of `decoder_custom_args`. Key b of a nested map a is named "a.b", and the rows
    /// of a list of lists are concatenated. A key with no value, or with an empty map, has empty
    /// text.
    parameter_map arguments;
    /// The length of the rows of each argument that was a list of lists.
    std::map<std::string, size_t> row_lengths;
    /// The keys under `windows`, if the entry has that section.
    std::optional<parameter_map> windows;

    /// Returns whether the model is given by one of CUDA-Q's two keys for a Stim error model.
    bool has_stim_dem() const { return model_key.starts_with("stim_dem"); }
    /// Returns the path of a file that the entry names, which is relative to the configuration's
    /// folder.
    std::string path_of(const std::string& name) const;
    /// Returns the paths of the files that give the entry's model, or those of its task graph's
    /// nodes.
    std::vector<std::string> model_files() const;
    /// Returns the position of a key, or that of the entry if it has no such key.
    const position& at(const std::string& key) const {
        return keys.contains(key) ? keys.at(key) : where;
    }
};

/// A section that names a ring's transport provider, and gives that provider's arguments.
struct provider_config {
    std::optional<std::string> name;
    std::vector<std::string> arguments;
    position where;

    bool is_set() const { return name || !arguments.empty(); }
};

/// The whole configuration file.
struct server_config {
    std::vector<decoder_config> decoders;
    /// The section `transport`, and its subsection `device_graph` for the rings that a device
    /// serves.
    provider_config transport;
    provider_config device_transport;
    /// Messages about what was accepted, but may not be what the author meant.
    std::vector<std::string> warnings;
};

/// Bounds on the size of a configuration, which a fuzzer lowers.
struct config_limits {
    size_t max_decoders = 256;
    /// The most rows and indices that one decoder's `dem_chunks` may expand to.
    size_t max_expansion = size_t{1} << 26;
};

/// Parses a configuration's text. `file` is its path, which positions record. Throws
/// std::invalid_argument with a message that names the file, the line, the key and the cause.
server_config parse_config(const std::string& text, const std::string& file,
                           const config_limits& bounds = {});

/// Reads a map of custom arguments, and puts `prefix` before each name. A nested map's keys get its
/// name and a dot as their prefix. Scalars stay text, since only the decoder knows their types.
void read_arguments(const yaml_field& map, const std::string& prefix, decoder_config& into);

} // namespace gr::qec::config
