// This file reads the server's configuration, and builds its decoders.

#include "server/deployment.h"

#include "gpu/persistent/kernel_registry.h"
#include "model/io/file.h"
#include "server/net/systemd.h"
#include "server/output.h"
#include "server/report.h"
#include "util/cpu_cores.h"

#include <fmt/format.h>

#include <filesystem>

namespace gr::qec::server {
namespace {

/// Refuses a CPU core that the process cannot use, and more persistent kernels or graph schedulers
/// than a device can run. The rings would fail later anyway, but this error can cite the YAML line.
void check_resources(const deployment& plan) {
    std::map<gpu::device*, size_t> num_kernels;
    std::map<gpu::device*, size_t> num_schedulers;
    for (size_t index = 0; index < plan.decoders.size(); ++index) {
        const service::served_decoder& decoder = *plan.decoders[index];
        const config::decoder_config& config = plan.config.decoders[index];
        gpu::device* device = decoder.prepared_decoder().device;
        config::with_error_context(config, "core", [&] { return util::checked_core(config.core); });
        if (decoder.setup().dispatch_mode == service::dispatch::host)
            continue;
        const size_t max_kernels = gpu::max_persistent_kernels(*device);
        if (++num_kernels[device] > max_kernels)
            config.at("dispatch")
                .refuse(
                    fmt::format("{} has room for {} device rings", device->name(), max_kernels));
        if (decoder.setup().uses_scheduler &&
            ++num_schedulers[&device->whole()] > gpu::max_persistent_streams)
            config.at("scheduler")
                .refuse(fmt::format("{} has room for {} schedulers", device->name(),
                                    gpu::max_persistent_streams));
    }
}

} // namespace

/// Throws std::invalid_argument if `path` is the configuration file, or a decoder's error model or
/// circuit.
void refuse_to_overwrite(const config::server_config& config, const std::string& path,
                         std::string_view writer) {
    for (const config::decoder_config& decoder : config.decoders) {
        std::vector<std::string> inputs = decoder.model_files();
        inputs.push_back(decoder.where.file);
        for (const std::string& input : inputs)
            if (std::error_code absent; std::filesystem::equivalent(input, path, absent))
                throw std::invalid_argument(
                    fmt::format("{} would overwrite '{}', which the server reads", writer, path));
    }
}

deployment read_deployment(const server_options& options) {
    file input(options.config_path, file::mode::read);
    deployment result{config::parse_config(input.read_all(), options.config_path)};
    std::ranges::for_each(result.config.warnings, warn);
    result.rings = choose_rings(result.config, options);
    return result;
}

/// Reads the configuration, builds every decoder, and checks that the devices can serve them all.
deployment prepare(const server_options& options) {
    deployment result = read_deployment(options);
    if (options.hop_log_path)
        refuse_to_overwrite(result.config, *options.hop_log_path,
                            "QEC_DECODING_SERVER_HOP_STATS_CSV");
    config::device_loads loads;
    for (size_t index = 0; index < result.rings.size(); ++index) {
        const config::decoder_config& config = result.config.decoders[index];
        std::vector<std::string> warnings;
        config::configured_decoder loaded = config::load_decoder(config, warnings);
        std::ranges::for_each(warnings, warn);
        if (options.print_decodes)
            loaded.setup.on_decode = [id = config.id](const service::decoder_view& decoder) {
                print_decode(id, decoder);
            };
        loaded.setup.is_monitored = options.metrics || watchdog_period();
        result.decoders.push_back(config::build_decoder(config, loaded, loads));
        result.loaded.push_back(std::move(loaded));
        if (const std::string& warning = result.decoders.back()->prepared_decoder().warning;
            !warning.empty())
            warn(config.at("type").message(warning));
        add_gpu_argument(result.rings[index], *result.decoders.back()->setup().device);
    }
    check_resources(result);
    return result;
}

} // namespace gr::qec::server
