// This file implements the server's --export flag. It converts a configuration to the flat YAML
// that CUDA-Q's server reads, and warns of the settings that would not work there.

#include "server/export.h"

#include "config/cudaq_export.h"
#include "ring/common/settings.h"
#include "server/output.h"

#include <fmt/format.h>

namespace gr::qec::server {
namespace {

/// Warns of the providers and provider arguments that work only with this project's server.
void warn_of_unportable_transports(const config::server_config& config) {
    for (const config::provider_config* section : {&config.transport, &config.device_transport}) {
        const std::string provider = section->name.value_or(config.transport.name.value_or("udp"));
        if (section->name == "shm" || section->name == "local")
            warn(section->where.message(fmt::format("CUDA-Q has no provider {}", provider)));
        if (provider != "udp")
            continue;
        ring::settings arguments = ring::settings::of_arguments(section->arguments);
        for (const char* key : {"bind", "first-count"})
            if (arguments.take(key))
                warn(section->where.message(fmt::format("CUDA-Q's udp ignores --{}", key)));
        if (arguments.text("port", "0") != "0" && config.decoders.size() > 1)
            warn(section->where.message("CUDA-Q fails if several rings are given one --port"));
    }
}

} // namespace

std::string export_yaml(const config::server_config& config) {
    std::vector<std::string> warnings;
    std::string text = config::to_cudaq_yaml(config, warnings);
    std::ranges::for_each(warnings, warn);
    warn_of_unportable_transports(config);
    const auto num_on_device = static_cast<size_t>(
        std::ranges::count(config.decoders, "device_graph", &config::decoder_config::dispatch));
    if (num_on_device > 1 && num_on_device == config.decoders.size())
        warn(config.decoders[1]
                 .at("dispatch")
                 .message("CUDA-Q refuses several decoders that are all on device_graph"));
    return text;
}

} // namespace gr::qec::server
