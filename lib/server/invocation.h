#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gr::qec::server {

extern const char* const usage;

/// What the command line and the environment ask for.
struct invocation {
    /// Throws std::invalid_argument for a value that means nothing.
    explicit invocation(const std::vector<std::string>& arguments);

    bool wants_help = false;
    std::string config;
    std::optional<std::string> transport;
    /// Seconds, where 0 is no limit.
    uint64_t timeout = 0;
    bool only_checks = false;
    std::optional<std::string> export_path;
    std::vector<std::string> provider_arguments;

    bool prints_stats = false;
    bool prints_hops = false;
    std::optional<std::string> hops_path;
    bool prints_decodes = false;
    std::optional<std::string> log_level;
    std::optional<std::string> dma_latency;
    std::optional<unsigned> dispatcher_core;
};

} // namespace gr::qec::server
