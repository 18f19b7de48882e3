#pragma once

#include "config/yaml_field.h"

#include <gnuradio/qec/decode/parameters.h>

// The server's YAML, as it was written. docs/server.md describes the keys.

namespace gr::qec::service {

using index_rows = std::vector<std::vector<uint32_t>>;

/// CUDA-Q's flat form.
struct flat_matrices {
    uint32_t num_errors = 0;
    index_rows checks;
    index_rows observables;
    /// Those of `dem_chunks`, or none.
    std::vector<double> priors;
};

/// The key by which a decoder_config knows where a custom argument stands: a dot, then its name.
std::string argument_key(std::string_view name);

struct decoder_config {
    /// Of the decoder, and of each key that it has. A custom argument's is argument_key().
    position where;
    std::map<std::string, position> keys;

    uint32_t id = 0;
    std::string type;
    std::string dispatch = "host";
    std::optional<int> cuda_device_id;
    std::optional<std::string> device;
    std::optional<unsigned> core;
    bool scheduler = false;
    bool fail_on_give_up = false;
    bool check_counter = false;

    /// It has one of these three.
    std::optional<flat_matrices> flat;
    std::optional<std::string> circuit;
    std::optional<std::string> dem;
    /// D_sparse.
    std::optional<index_rows> measurements;

    /// Key b of a map a is "a.b", and rows of numbers stand end to end. No value, or an empty
    /// map, is empty text.
    parameter_map arguments;
    std::map<std::string, size_t> row_lengths;
    /// The position of its key k is that of "windows.k".
    std::optional<parameter_map> windows;

    /// The decoder's own, if it has no such key.
    const position& at(const std::string& key) const {
        return keys.contains(key) ? keys.at(key) : where;
    }
};

struct provider_config {
    std::optional<std::string> name;
    std::vector<std::string> arguments;
    position where;

    bool is_set() const { return name || !arguments.empty(); }
};

struct server_config {
    std::vector<decoder_config> decoders;
    provider_config transport;
    provider_config device_transport;
    /// What was accepted, but may not be meant.
    std::vector<std::string> warnings;
};

struct config_limits {
    size_t max_decoders = 256;
    /// The rows and indices that one decoder's `dem_chunks` may expand to.
    size_t max_expansion = size_t{1} << 26;
};

/// Throws std::invalid_argument, naming the file, the line, the key and the cause.
server_config parse_config(const std::string& text, const std::string& file,
                           const config_limits& bounds = {});

/// Sets `flat` and `measurements`.
void expand_chunks(const yaml_field& chunks, size_t max_entries, decoder_config& into,
                   std::vector<std::string>& warnings);

} // namespace gr::qec::service
