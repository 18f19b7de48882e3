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
    /// The probability of each error if the model came from `dem_chunks`, and otherwise empty.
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

/// One entry of the list `decoders`. A field with no comment holds the YAML key of the same name.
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
    /// The file's `syndrome_mapping`.
    mapping_table mappings;

    /// Exactly one of these three gives the model. The last two are paths, as they were written.
    std::optional<flat_matrices> flat;
    std::optional<std::string> circuit;
    std::optional<std::string> dem;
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

/// Expands a `dem_chunks` section into the decoder's `flat` and `measurements`. Throws
/// std::invalid_argument if it is malformed, or would have over `max_entries` rows and indices.
void expand_chunks(const yaml_field& chunks, size_t max_entries, decoder_config& into,
                   std::vector<std::string>& warnings);

} // namespace gr::qec::config
