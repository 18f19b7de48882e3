// This file reads the keys of the server's YAML that give a decoder's model. They may stand in a
// decoder's entry or in a node of its task graph, and may refer to the file's `data_artifacts`. A
// model in chunks is CUDA-Q's `dem_chunks`, which gives the errors one round at a time.

#pragma once

#include "config/dem_chunks.h"

namespace gr::qec::config {

/// The entries of `data_artifacts`, by name. Each is the key that says what it is, and its value.
using artifact_table = std::map<std::string, std::pair<std::string, yaml_field>>;

/// What the readers of all entries share.
struct parse_context {
    config_limits bounds;
    artifact_table artifacts;
    std::vector<std::string>& warnings;
};

/// Reads `data_artifacts` from the top of the file, if it is there.
artifact_table read_artifacts(const yaml_field& top, std::vector<std::string>& warnings);

/// Returns those keys, and CUDA-Q's keys for a model.
std::vector<std::string_view> with_model_keys(std::vector<std::string_view> keys);
/// Returns whether a map has one of CUDA-Q's keys for a model.
bool has_model(const yaml_field& holder);

/// Checks that a map has exactly one source for a model, and reads it unless it is a file. `into`
/// must already have the decoder's other keys. A model in chunks is returned, for the caller to
/// expand to the length that it needs.
std::optional<chunk_model> read_model(const yaml_field& holder, const parse_context& context,
                                      decoder_config& into);

} // namespace gr::qec::config
