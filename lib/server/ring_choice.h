#pragma once

#include "server/invocation.h"
#include "service/config.h"

namespace gr::qec::server {

struct ring_choice {
    std::string provider;
    std::vector<std::string> arguments;
    /// What named the provider, or else the decoder.
    service::position where;
};

/// Each decoder's provider and arguments, by CUDA-Q's rules. Throws std::invalid_argument if the
/// command line and the configuration conflict.
std::vector<ring_choice> choose_rings(const service::server_config& config,
                                      const invocation& asked);

} // namespace gr::qec::server
