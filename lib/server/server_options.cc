// This file parses decoding_server's command line and environment variables. Arguments that the
// server does not know are kept for the transport's provider.

#include "server/server_options.h"

#include "ring/common/settings.h"
#include "util/cpu_cores.h"

#include <fmt/format.h>

#include <algorithm>

namespace gr::qec::server {
namespace {

/// Returns the value of an environment variable, or nothing if it is unset or empty.
std::optional<std::string> env_string(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr && *value != 0 ? std::optional(value) : std::nullopt;
}

/// Returns an environment variable as a number, or nothing if it is unset or empty. Throws
/// std::invalid_argument unless it is an integer from 0 to INT32_MAX.
std::optional<unsigned> env_unsigned(const char* name) {
    const std::optional<std::string> value = env_string(name);
    if (!value)
        return std::nullopt;
    return ring::parse_number(name, *value, 0, INT32_MAX);
}

/// Returns an environment variable as the number of a CPU core. Throws std::invalid_argument, with
/// the variable's name, if the process cannot use that core.
std::optional<unsigned> env_cpu_core(const char* name) {
    const std::optional<unsigned> core = env_unsigned(name);
    try {
        return util::checked_core(core);
    } catch (const std::invalid_argument& error) {
        throw std::invalid_argument(fmt::format("{}: {}", name, error.what()));
    }
}

/// Parses the value of --metrics, which is PORT, ADDRESS:PORT or [ADDRESS]:PORT.
listen_address listen_address_of(const std::string& text) {
    const size_t colon = text.rfind(':');
    std::string address = colon == std::string::npos ? "localhost" : text.substr(0, colon);
    if (address.starts_with('[') && address.ends_with(']'))
        address = address.substr(1, address.size() - 2);
    return {address == "localhost" ? "127.0.0.1" : address,
            static_cast<uint16_t>(ring::parse_number("the port of --metrics",
                                                     text.substr(colon + 1), 0, UINT16_MAX))};
}

/// Reads the flags that bound a recording. `path` is the value of --record.
std::optional<recording::file_options> recording_of(const std::optional<std::string>& path,
                                                    ring::settings& flags) {
    if (!path && (flags.take("record-size") || flags.take("record-files")))
        throw std::invalid_argument("--record-size and --record-files need --record=FILE");
    if (!path)
        return std::nullopt;
    if (*path == "-")
        throw std::invalid_argument(
            "--record needs a file: standard output has the server's lines");
    constexpr uint64_t min_file_bytes = 4096;
    constexpr uint64_t max_files = 1000;
    recording::file_options options{*path};
    options.max_file_bytes =
        flags.number("record-size", options.max_file_bytes, min_file_bytes, INT64_MAX);
    options.num_files = flags.number("record-files", options.num_files, 1, max_files);
    return options;
}

} // namespace

const char* const usage =
    R"(Usage: decoding_server --config=FILE [--transport=NAME|PATH] [--timeout=SECONDS]
                       [--record=FILE] [--metrics=[ADDRESS:]PORT]
                       [--check] [--export=FILE] [provider arguments]

  --config     The decoders, in CUDA-Q's YAML
  --transport  udp (default), shm, or another provider's name or path
  --timeout    Stop after this long (default: 60); 0 runs until SIGINT or SIGTERM
  --record     Write every call to this file, which is rotated at --record-size=BYTES
               (default: 256 MiB); --record-files=N of them are kept (default: 4)
  --metrics    Serve /metrics for Prometheus, and /healthz (default address: 127.0.0.1)
  --check      Build the decoders, then exit
  --export     Write the configuration as CUDA-Q's flat YAML, then exit; - is standard output

Any other argument goes to the provider, such as --port=5000 or --slot-size=512.
SIGHUP rereads the configuration and its models, and SIGUSR1 prints the latencies.
)";

server_options::server_options(const std::vector<std::string>& arguments) {
    constexpr uint64_t default_timeout = 60;
    show_help = std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0;
    if (show_help)
        return;
    ring::settings flags = ring::settings::of_arguments(arguments);
    const auto optional_text = [&](const char* key) {
        std::optional<std::string> value = flags.take(key);
        if (value == "")
            throw std::invalid_argument(fmt::format("--{}= needs a value", key));
        return value;
    };
    config_path = optional_text("config").value_or("");
    if (config_path.empty())
        throw std::invalid_argument("give the configuration as --config=FILE, or see --help");
    transport = optional_text("transport");
    export_path = optional_text("export");
    timeout = flags.number("timeout", default_timeout, 0, UINT32_MAX);
    check_only = flags.take_flag("check");
    if (flags.take("check"))
        throw std::invalid_argument("--check takes no value");
    // CUDA-Q's flag only chooses between its own two ways of threading a ring.
    if (const auto loop = flags.take("host-loop"); loop && loop != "threaded" && loop != "unified")
        throw std::invalid_argument("--host-loop must be threaded or unified");
    if (flags.take_flag("export-schema") || flags.take("export-schema"))
        throw std::invalid_argument("--export-schema is not supported: use --check");
    record = recording_of(optional_text("record"), flags);
    if (const std::optional<std::string> text = optional_text("metrics"))
        metrics = listen_address_of(*text);
    provider_arguments = flags.unread();

    print_stats = env_string("QEC_DECODING_SERVER_STATS").has_value();
    print_hop_stats = env_string("QEC_DECODING_SERVER_HOP_STATS").has_value();
    hop_log_path = env_string("QEC_DECODING_SERVER_HOP_STATS_CSV");
    const std::string debug = env_string("CUDAQ_QEC_DEBUG_DECODER").value_or("0");
    print_decodes = debug.front() == '1' || debug.front() == 'y' || debug.front() == 'Y';
    log_level = env_string("CUDAQ_LOG_LEVEL");
    dma_latency = env_string("QEC_DECODING_SERVER_CPU_DMA_LATENCY_US");
    dispatcher_core = env_cpu_core("QEC_PIN_DISPATCHER");
    // CUDA-Q's variable is validated but has no effect. A decode takes one multiprocessor, so all
    // the others are already free.
    env_unsigned("QEC_DEVICE_GRAPH_RESERVED_SMS");
}

} // namespace gr::qec::server
