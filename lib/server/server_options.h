#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gr::qec::server {

extern const char* const usage;

/// What the command line and the environment ask for.
struct server_options {
    /// Throws std::invalid_argument for a value that means nothing.
    explicit server_options(const std::vector<std::string>& arguments);

    bool show_help = false;
    std::string config_path;
    std::optional<std::string> transport;
    /// Seconds, where 0 is no limit.
    uint64_t timeout = 0;
    bool check_only = false;
    std::optional<std::string> export_path;
    std::vector<std::string> provider_arguments;

    bool print_stats = false;
    bool print_hop_stats = false;
    std::optional<std::string> hop_log_path;
    bool print_decodes = false;
    std::optional<std::string> log_level;
    std::optional<std::string> dma_latency;
    std::optional<unsigned> dispatcher_core;
};

} // namespace gr::qec::server
