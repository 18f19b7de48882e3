#include "server/server.h"

#include "config/configured.h"
#include "gpu/persistent/residency.h"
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
        service::blaming(config, "core", [&] { return util::checked_core(config.core); });
        if (decoder.setup().where == service::dispatch::host)
            continue;
        const size_t room = gpu::most_resident_kernels(*device);
        if (++num_kernels[device] > room)
            config.at("dispatch")
                .refuse(fmt::format("{} has room for {} device rings", device->name(), room));
        if (decoder.setup().uses_scheduler &&
            ++num_schedulers[&device->whole()] > gpu::resident_streams)
            config.at("scheduler")
                .refuse(fmt::format("{} has room for {} schedulers", device->name(),
                                    gpu::resident_streams));
    }
}

void refuse_to_overwrite(const service::server_config& config, const std::string& path,
                         std::string_view writer) {
    for (const service::decoder_config& decoder : config.decoders) {
        const std::filesystem::path own = decoder.where.file;
        for (const std::filesystem::path& input :
             {own, own.parent_path() / decoder.dem.value_or(decoder.circuit.value_or(""))})
            if (std::error_code absent; std::filesystem::equivalent(input, path, absent))
                throw std::invalid_argument(
                    fmt::format("{} would overwrite '{}', which the server reads", writer, path));
    }
}

/// All but the decoders.
deployment read_plan(const invocation& asked) {
    file input(asked.config, file::mode::read);
    deployment made{service::parse_config(input.read_all(), asked.config)};
    std::ranges::for_each(made.config.warnings, warn);
    made.rings = choose_rings(made.config, asked);
    return made;
}

deployment prepare(const invocation& asked) {
    deployment made = read_plan(asked);
    if (asked.hops_path)
        refuse_to_overwrite(made.config, *asked.hops_path, "QEC_DECODING_SERVER_HOP_STATS_CSV");
    service::device_loads loads;
    for (size_t index = 0; index < made.rings.size(); ++index) {
        const service::decoder_config& config = made.config.decoders[index];
        std::vector<std::string> warnings;
        service::configured_decoder loaded = service::load(config, warnings);
        std::ranges::for_each(warnings, warn);
        if (asked.prints_decodes)
            loaded.setup.on_decode = [id = config.id](const service::decoder_view& decoder) {
                print_decode(id, decoder);
            };
        made.decoders.push_back(service::build(config, loaded, loads));
        add_gpu_argument(made.rings[index], *made.decoders.back()->setup().device);
    }
    check_room(made);
    return made;
}

void export_flat(const invocation& asked) {
    const service::server_config config = read_plan(asked).config;
    refuse_to_overwrite(config, *asked.export_path, "--export");
    const std::string text = exported(config);
    file output(*asked.export_path, file::mode::write);
    output.truncate();
    output.write({reinterpret_cast<const uint8_t*>(text.data()), text.size()}, {});
}

/// For a step that can take long, and holds nothing that a signal would have to undo.
template <class Step>
auto unless_stopped(Step step, const invocation& asked) {
    auto made = std::async(std::launch::async, step, std::cref(asked));
    while (made.wait_for(10ms) != std::future_status::ready)
        if (should_stop())
            std::_Exit(asked.only_checks || asked.export_path ? 1 : 0);
    return made.get();
}

void check_providers(const deployment& planned, const invocation& asked) {
    for (const ring_choice& ring : planned.rings)
        for (const std::string& word : check_provider(ring))
            // A ring that opens says so itself.
            if (asked.only_checks)
                warn(ring.where.says("the provider ignores the argument " + word));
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
        try {
            print_ready(stations);
            await_end(ended, stations, asked.timeout);
        } catch (...) {
            flowgraph->stop(); // or `ended` would wait for ever as it goes
            throw;
        }
    }
    flowgraph->stop();
    ended.wait();
    if (has_started) {
        print_counts(stations, asked);
        print_latencies(stations);
        warn_of_oversize(stations);
        if (hops)
            hops->warn_of_gaps();
    }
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
        if (asked.export_path) {
            unless_stopped(export_flat, asked);
            return 0;
        }
        const deployment planned = unless_stopped(prepare, asked);
        check_providers(planned, asked);
        print_configured(planned.config, asked);
        if (!asked.only_checks)
            serve(planned, asked);
        finish_printing();
        return 0;
    } catch (const std::exception& error) {
        finish_printing();
        print_error(error.what());
        return 1;
    }
}

} // namespace gr::qec::server
