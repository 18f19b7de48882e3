#pragma once

#include "config/config.h"

namespace gr::qec::server {

/// CUDA-Q's flat YAML for the configuration. Warns of what CUDA-Q's server would not take.
std::string export_yaml(const service::server_config& config);

} // namespace gr::qec::server
