// This file declares the export of a server's configuration to the YAML that CUDA-Q's server reads.

#pragma once

#include "config/server_config.h"

namespace gr::qec::config {

/// Returns the same decoders as CUDA-Q's flat YAML, in which every model is a set of matrices. It
/// adds a warning for each key that it leaves out, and throws std::invalid_argument for a key
/// without which the answers would differ. It needs no GPU.
std::string to_cudaq_yaml(const server_config& config, std::vector<std::string>& warnings);

} // namespace gr::qec::config
