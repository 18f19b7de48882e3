// This file is the main sequence of decoding_server. It reads the configuration, builds the
// decoders, and connects each to a ring in one flowgraph. It runs that until a signal, the timeout
// or an error, and then prints the counters.

#include "server/server.h"

#include "config/decoder_builder.h"
#include "gpu/persistent/kernel_registry.h"
#include "model/io/file.h"
#include "server/export.h"
#include "server/hop_log.h"
#include "server/output.h"
#include "server/process.h"
#include "server/report.h"
#include "util/cpu_cores.h"

#include <gnuradio/qec/stream/run.h>

#include <fmt/format.h>

#include <filesystem>
#include <future>

namespace gr::qec::server {
namespace {

using namespace std::chrono_literals;

/// Everything that the server builds before it opens a ring. `rings` and `decoders` are in the
/// order of `config.decoders`.
struct deployment {
    config::server_config config;
    std::vector<ring_choice> rings;
    std::vector<std::shared_ptr<service::served_decoder>> decoders;
};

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

/// Throws std::invalid_argument if `path` is the configuration file, or a decoder's error model or
/// circuit. `writer` names the flag or variable that would write to it.
void refuse_to_overwrite(const config::server_config& config, const std::string& path,
                         std::string_view writer) {
    for (const config::decoder_config& decoder : config.decoders) {
        const std::filesystem::path config_file = decoder.where.file;
        for (const std::filesystem::path& input :
             {config_file,
              config_file.parent_path() / decoder.dem.value_or(decoder.circuit.value_or(""))})
            if (std::error_code absent; std::filesystem::equivalent(input, path, absent))
                throw std::invalid_argument(
                    fmt::format("{} would overwrite '{}', which the server reads", writer, path));
    }
}

/// Parses the configuration, prints its warnings and chooses the rings. It builds no decoder.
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
        result.decoders.push_back(config::build_decoder(config, loaded, loads));
        if (const std::string& warning = result.decoders.back()->prepared_decoder().warning;
            !warning.empty())
            warn(config.at("type").message(warning));
        add_gpu_argument(result.rings[index], *result.decoders.back()->setup().device);
    }
    check_resources(result);
    return result;
}

/// Writes the configuration to the --export file, as CUDA-Q's flat YAML.
void export_flat(const server_options& options) {
    const config::server_config config = read_deployment(options).config;
    refuse_to_overwrite(config, *options.export_path, "--export");
    const std::string text = export_yaml(config);
    file output(*options.export_path, file::mode::write);
    output.truncate();
    output.write({reinterpret_cast<const uint8_t*>(text.data()), text.size()}, {});
}

/// Returns `step(options)`, which runs on another thread so that SIGINT or SIGTERM can exit the
/// process at once. The step must hold nothing that needs cleaning up. An interrupted --check or
/// --export exits with 1, since it has not done its job.
template <class Step>
auto run_interruptibly(Step step, const server_options& options) {
    auto result = std::async(std::launch::async, step, std::cref(options));
    while (result.wait_for(10ms) != std::future_status::ready)
        if (should_stop())
            std::_Exit(options.check_only || options.export_path ? 1 : 0);
    return result.get();
}

/// Loads each ring's provider, and throws if one cannot be used.
void check_providers(const deployment& plan, const server_options& options) {
    for (const ring_choice& ring : plan.rings)
        for (const std::string& argument : check_provider(ring))
            // A ring gives this warning itself when it opens, but --check opens none.
            if (options.check_only)
                warn(ring.origin.message("the provider ignores the argument " + argument));
}

/// Waits for a signal to stop, the timeout, or the end of the flowgraph. Meanwhile it answers
/// SIGUSR1 by printing the latencies. A `timeout` of 0 seconds means no limit.
void await_end(const std::future<void>& ended, const std::vector<decoder_blocks>& decoders,
               uint64_t timeout) {
    // CUDA-Q's server also runs for one second more than its timeout.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(timeout + 1);
    while (ended.wait_for(20ms) != std::future_status::ready && !should_stop() &&
           (timeout == 0 || std::chrono::steady_clock::now() < deadline))
        if (should_report())
            print_latencies(decoders);
}

/// Opens the rings and serves calls until the server must end. It then prints the counters, and
/// throws the flowgraph's error if there was one.
void serve(const deployment& plan, const server_options& options) {
    std::optional<ring::file_descriptor> dma_latency;
    if (options.dma_latency)
        dma_latency = hold_dma_latency(*options.dma_latency);
    const top_block_sptr flowgraph = gr::make_top_block("decoding_server");
    std::vector<decoder_blocks> decoders;
    for (size_t index = 0; index < plan.decoders.size(); ++index) {
        const std::optional<unsigned>& core = plan.config.decoders[index].core;
        decoders.emplace_back(*flowgraph, plan.decoders[index], plan.rings[index],
                              core ? core : options.dispatcher_core);
    }
    std::optional<hop_log> hops;
    if (options.hop_log_path)
        hops.emplace(*flowgraph, decoders, *options.hop_log_path);

    flowgraph->start();
    const bool has_started = !decoders.front().handler->has_flowgraph_failed();
    std::future<void> ended = std::async(std::launch::async, [&] { qec::wait(flowgraph); });
    if (has_started) {
        try {
            print_ready(decoders);
            await_end(ended, decoders, options.timeout);
        } catch (...) {
            request_stop();
            flowgraph->stop(); // Otherwise the destructor of `ended` would wait for ever.
            throw;
        }
    }
    request_stop();
    flowgraph->stop();
    ended.wait();
    if (has_started) {
        print_counts(decoders, options);
        print_latencies(decoders);
        warn_of_oversize(decoders);
        if (hops)
            hops->warn_of_gaps();
    }
    ended.get();
}

} // namespace

int run(const std::vector<std::string>& arguments) {
    catch_signals();
    try {
        const server_options options(arguments);
        if (options.show_help) {
            std::fputs(usage, stdout);
            return 1; // CUDA-Q's server also exits with 1 here.
        }
        setenv("CUDAQ_QEC_DECODER_CONFIG", options.config_path.c_str(), 1);
        log_to_stderr(options.log_level);
        if (options.export_path) {
            run_interruptibly(export_flat, options);
            return 0;
        }
        const deployment plan = run_interruptibly(prepare, options);
        check_providers(plan, options);
        print_configured(plan.config, options);
        if (!options.check_only)
            serve(plan, options);
        finish_printing();
        set_final_status(0);
        return 0;
    } catch (const std::exception& error) {
        finish_printing();
        print_error(error.what());
        set_final_status(1);
        return 1;
    }
}

} // namespace gr::qec::server
