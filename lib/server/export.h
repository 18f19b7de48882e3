// This file declares the server's --export flag, which converts its configuration to the YAML that
// CUDA-Q's server reads.

#pragma once

#include "config/server_config.h"

namespace gr::qec::server {

/// Returns the configuration as the flat YAML that CUDA-Q's server reads. It warns on standard
/// error of each setting that is left out, or that CUDA-Q would ignore or refuse.
std::string export_yaml(const config::server_config& config);

} // namespace gr::qec::server
