#include "server/server.h"

#include "gpu/cores.h"
#include "gpu/residency.h"
#include "model/file.h"
#include "ring/provider_library.h"
#include "server/hop_log.h"
#include "server/process.h"
#include "server/report.h"
#include "service/configured.h"

#include <gnuradio/qec/stream/run.h>

#include <fmt/format.h>

#include <filesystem>
#include <future>

namespace gr::qec::server {
namespace {

using namespace std::chrono_literals;

struct deployment {
    service::server_config config;
    std::vector<ring_choice> rings;
    std::vector<std::shared_ptr<service::served_decoder>> decoders;
};

/// Refuses what the rings could not start, with the line that asks for it.
void check_room(const deployment& planned) {
    std::map<gpu::device*, size_t> num_kernels;
    std::map<gpu::device*, size_t> num_schedulers;
    for (size_t index = 0; index < planned.decoders.size(); ++index) {
        const service::served_decoder& decoder = *planned.decoders[index];
        const service::decoder_config& config = planned.config.decoders[index];
        gpu::device* device = decoder.chosen().device;
        service::blaming(config, "core", [&] { return gpu::checked_core(config.core); });
        if (decoder.setup().where == service::dispatch::host)
            continue;
        const size_t room = gpu::residency::of(*device).most_kernels();
        if (++num_kernels[device] > room)
            config.at("dispatch")
                .refuse(fmt::format("{} has room for {} device rings", device->name(), room));
        if (decoder.setup().uses_scheduler && ++num_schedulers[device] > gpu::resident_streams)
            config.at("scheduler")
                .refuse(fmt::format("{} has room for {} schedulers", device->name(),
                                    gpu::resident_streams));
    }
}

deployment prepare(const invocation& asked) {
    file input(asked.config, file::mode::read);
    deployment made{service::parse_config(input.read_all(), asked.config)};
    std::ranges::for_each(made.config.warnings, warn);
    made.rings = choose_rings(made.config, asked);
    for (const service::decoder_config& config : made.config.decoders) {
        service::configured_decoder loaded = service::load(config);
        if (asked.prints_decodes)
            loaded.setup.on_decode = [id = config.id](const service::decoder_view& decoder) {
                print_decode(id, decoder);
            };
        made.decoders.push_back(service::build(config, loaded));
    }
    check_room(made);
    return made;
}

/// Building can take long, and holds nothing that a signal would have to undo.
deployment prepare_unless_stopped(const invocation& asked) {
    std::future<deployment> made = std::async(std::launch::async, prepare, std::cref(asked));
    while (made.wait_for(10ms) != std::future_status::ready)
        if (should_stop())
            std::_Exit(asked.only_checks || asked.export_path ? 1 : 0);
    return made.get();
}

void export_flat(const service::server_config& config, const std::string& path) {
    std::vector<std::string> warnings;
    const std::string text = service::flat_yaml(config, warnings);
    std::ranges::for_each(warnings, warn);
    for (const service::decoder_config& decoder : config.decoders) {
        const std::filesystem::path own = decoder.where.file;
        for (const std::filesystem::path& input :
             {own, own.parent_path() / decoder.dem.value_or(decoder.circuit.value_or(""))})
            if (std::error_code absent; std::filesystem::equivalent(input, path, absent))
                throw std::invalid_argument(
                    fmt::format("--export would overwrite '{}', which it reads", path));
    }
    file output(path, file::mode::write);
    output.truncate();
    output.write({reinterpret_cast<const uint8_t*>(text.data()), text.size()}, {});
}

void check_providers(const deployment& planned) {
    for (const ring_choice& ring : planned.rings) {
        try {
            ring::load_provider(ring.provider);
        } catch (const std::invalid_argument& error) {
            ring.where.refuse(error.what());
        }
    }
}

/// Until a signal, the timeout, or an error that ends the flowgraph.
void await_end(const std::future<void>& ended, const std::vector<station>& stations,
               uint64_t timeout) {
    // The second more is CUDA-Q's.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(timeout + 1);
    while (ended.wait_for(20ms) != std::future_status::ready && !should_stop() &&
           (timeout == 0 || std::chrono::steady_clock::now() < deadline))
        if (should_report())
            print_latencies(stations);
}

void serve(const deployment& planned, const invocation& asked) {
    std::optional<ring::descriptor> dma_latency;
    if (asked.dma_latency)
        dma_latency = hold_dma_latency(*asked.dma_latency);
    const top_block_sptr flowgraph = gr::make_top_block("decoding_server");
    std::vector<station> stations;
    for (size_t index = 0; index < planned.decoders.size(); ++index) {
        const std::optional<unsigned>& core = planned.config.decoders[index].core;
        stations.emplace_back(*flowgraph, planned.decoders[index], planned.rings[index],
                              core ? core : asked.dispatcher_core);
    }
    std::optional<hop_log> hops;
    if (asked.hops_path)
        hops.emplace(*flowgraph, stations, *asked.hops_path);

    flowgraph->start();
    const bool has_started = !stations.front().handler->has_flowgraph_failed();
    std::future<void> ended = std::async(std::launch::async, [&] { qec::wait(flowgraph); });
    if (has_started) {
        print_ready(stations);
        await_end(ended, stations, asked.timeout);
    }
    flowgraph->stop();
    ended.wait();
    if (has_started) {
        print_counts(stations, asked);
        print_latencies(stations);
    }
    if (hops && hops->num_dropped() > 0)
        warn(fmt::format("{} lacks {} calls", *asked.hops_path, hops->num_dropped()));
    ended.get();
}

} // namespace

int run(const std::vector<std::string>& arguments) {
    catch_signals();
    try {
        const invocation asked(arguments);
        if (asked.wants_help) {
            std::fputs(usage, stdout);
            return 1; // as CUDA-Q's does
        }
        setenv("CUDAQ_QEC_DECODER_CONFIG", asked.config.c_str(), 1);
        log_to_stderr(asked.log_level);
        const deployment planned = prepare_unless_stopped(asked);
        if (asked.export_path) {
            export_flat(planned.config, *asked.export_path);
            return 0;
        }
        check_providers(planned);
        print_configured(planned.config, asked);
        if (!asked.only_checks)
            serve(planned, asked);
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "ERROR: %s\n", error.what());
        return 1;
    }
}

} // namespace gr::qec::server
