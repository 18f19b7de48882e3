// This file declares what the server builds from its configuration before it opens a ring.

#pragma once

#include "config/decoder_builder.h"
#include "server/ring_choice.h"

namespace gr::qec::server {

/// The configuration, and what is made from it. All vectors are in the order of `config.decoders`.
struct deployment {
    config::server_config config;
    std::vector<ring_choice> rings;
    /// Each decoder's model and setup, as the configuration gives them.
    std::vector<config::configured_decoder> loaded;
    std::vector<std::shared_ptr<service::served_decoder>> decoders;
};

/// Parses the configuration, prints its warnings and chooses the rings. It reads no model.
deployment read_deployment(const server_options& options);

/// Reads the configuration, builds every decoder, and checks that the devices can serve them all.
deployment prepare(const server_options& options);

/// Throws std::invalid_argument if `path` is the configuration file, or a decoder's error model or
/// circuit. `writer` names the flag or variable that would write to it.
void refuse_to_overwrite(const config::server_config& config, const std::string& path,
                         std::string_view writer);

} // namespace gr::qec::server
