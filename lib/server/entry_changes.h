// This file compares a decoder's entry in a reloaded configuration with the one that is being
// served.

#pragma once

#include "config/decoder_builder.h"

namespace gr::qec::server {

/// A decoder's entry, with the model and the setup that were loaded from it.
struct loaded_entry {
    config::decoder_config config;
    config::configured_decoder loaded;
};

/// Throws std::invalid_argument, with the key's line, if `after` changes what a reload cannot.
void refuse_fixed_changes(const loaded_entry& before, const loaded_entry& after);

/// Returns whether two entries that refuse_fixed_changes() accepts would give the same decoder.
bool decode_alike(const loaded_entry& one, const loaded_entry& other);

} // namespace gr::qec::server
