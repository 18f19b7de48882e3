// This file declares the settings that decoding_server reads from its command line and its
// environment.

#pragma once

#include "recording/rotating_file.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gr::qec::server {

/// The text that --help prints.
extern const char* const usage;

/// An IP address and a TCP port to listen on.
struct listen_address {
    std::string address;
    uint16_t port;
};

/// The server's flags and environment variables. docs/server.md describes them for users.
struct server_options {
    /// Parses the arguments that follow the program's name, and reads the environment. Throws
    /// std::invalid_argument if --config is missing or a value is invalid.
    explicit server_options(const std::vector<std::string>& arguments);

    /// Whether --help or -h was given. If so, nothing else has been parsed.
    bool show_help = false;
    /// The YAML file that --config names.
    std::string config_path;
    /// The provider's name or path, from --transport.
    std::optional<std::string> transport;
    /// The number of seconds after which the server stops, or 0 for no limit.
    uint64_t timeout = 0;
    /// Whether --check was given, which builds the decoders but opens no ring.
    bool check_only = false;
    /// The file that --export names, where "-" is standard output.
    std::optional<std::string> export_path;
    /// The recording that --record, --record-size and --record-files describe.
    std::optional<recording::file_options> record;
    /// Where --metrics is to be served.
    std::optional<listen_address> metrics;
    /// The arguments that the server does not know. They are passed to the transport's provider.
    std::vector<std::string> provider_arguments;

    /// QEC_DECODING_SERVER_STATS asks for each decoder's counts when the server ends.
    bool print_stats = false;
    /// QEC_DECODING_SERVER_HOP_STATS asks for each ring's latencies in CUDA-Q's format.
    bool print_hop_stats = false;
    /// QEC_DECODING_SERVER_HOP_STATS_CSV names a file that gets a line for each call.
    std::optional<std::string> hop_log_path;
    /// CUDAQ_QEC_DEBUG_DECODER asks for a line for each decode on the host.
    bool print_decodes = false;
    /// The value of CUDAQ_LOG_LEVEL, which has not been validated.
    std::optional<std::string> log_level;
    /// The value of QEC_DECODING_SERVER_CPU_DMA_LATENCY_US, which has not been validated.
    std::optional<std::string> dma_latency;
    /// QEC_PIN_DISPATCHER gives the CPU core of every decoder that has no `core` key.
    std::optional<unsigned> dispatcher_core;
};

} // namespace gr::qec::server
