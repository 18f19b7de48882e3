// This file is the main sequence of decoding_server. It reads the configuration, builds the
// decoders, and connects each to a ring in one flowgraph. It runs that until a signal, the timeout
// or an error, and then prints the counters.

#include "server/server.h"

#include "model/io/file.h"
#include "ring/common/channel_file.h"
#include "server/deployment.h"
#include "server/export.h"
#include "server/hop_log.h"
#include "server/metrics.h"
#include "server/net/systemd.h"
#include "server/output.h"
#include "server/process.h"
#include "server/report.h"

#include <gnuradio/qec/stream/run.h>

#include <fmt/format.h>

#include <future>

namespace gr::qec::server {
namespace {

using namespace std::chrono_literals;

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

/// What looks after the rings while they serve: the monitor, the reloader and the metrics' thread.
class supervisor {
public:
    /// The rings must have started. `calls` and `http` may be null. All must outlive this object.
    supervisor(const deployment& plan, const std::vector<decoder_blocks>& decoders,
               const server_options& options, recorder* calls, http_server* http)
        : d_decoders(decoders), d_options(options), d_http(http), d_monitor(decoders, calls),
          d_reloader(plan, decoders, options,
                     [this, calls](size_t index) {
                         if (calls != nullptr)
                             calls->describe(index, d_reloader.num_replacements(index));
                     }),
          d_metrics{decoders, d_monitor, d_reloader, calls,
                    1e-9 * static_cast<double>(recording::wall_clock_time())} {
        if (http != nullptr)
            http->serve([this](std::string_view path) { return page_at(path, d_metrics); });
    }
    supervisor(const supervisor&) = delete;
    supervisor& operator=(const supervisor&) = delete;
    ~supervisor() {
        if (d_http != nullptr)
            d_http->stop();
    }

    /// Answers signals and keeps watch, until SIGINT, SIGTERM, the timeout or the end of the
    /// flowgraph. It logs which of them it was.
    void run_until(const std::future<void>& ended) {
        using clock = std::chrono::steady_clock;
        // CUDA-Q's server also runs for one second more than its timeout.
        const auto deadline = clock::now() + std::chrono::seconds(d_options.timeout + 1);
        for (auto next_check = clock::now(); ended.wait_for(20ms) != std::future_status::ready;) {
            if (should_stop())
                return log_info("stopping, because a signal has asked for that");
            if (d_options.timeout != 0 && clock::now() >= deadline)
                return log_warning(fmt::format("stopping, because the timeout of {} seconds has "
                                               "passed: give --timeout=0 to run until a signal",
                                               d_options.timeout));
            if (should_report())
                print_latencies(d_decoders);
            if (should_reload())
                d_reloader.request();
            if (clock::now() >= next_check) {
                d_monitor.check();
                next_check = clock::now() + 100ms;
            }
        }
        log_error("stopping, because a ring has failed");
    }

    /// Logs the last changes. Returns false if a reload is still under way, as reloader::finish()
    /// does.
    bool finish() {
        d_monitor.finish();
        return d_reloader.finish();
    }

private:
    const std::vector<decoder_blocks>& d_decoders;
    const server_options& d_options;
    http_server* const d_http;
    monitor d_monitor;
    reloader d_reloader;
    metric_sources d_metrics;
};

/// Runs `step`, and returns the exit status: 0, or 1 after printing the error that it threw.
template <class Step>
int exit_status_of(Step step) {
    try {
        const int status = step();
        finish_printing();
        set_final_status(status);
        return status;
    } catch (const std::exception& error) {
        print_error(error.what());
        set_final_status(1);
        return 1;
    }
}

/// Opens the rings and serves calls until the server must end. It then prints the counters, and
/// throws the flowgraph's error if there was one.
void serve(const deployment& plan, const server_options& options) {
    std::optional<ring::file_descriptor> dma_latency;
    if (options.dma_latency)
        dma_latency = hold_dma_latency(*options.dma_latency);
    for (const std::string& path : ring::channel_file::remove_abandoned())
        log_info(fmt::format("removed {}, which a dead server had left", path));
    std::optional<http_server> http;
    if (options.metrics)
        http.emplace(options.metrics->address, options.metrics->port);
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
    std::optional<recorder> calls;
    if (options.record)
        calls.emplace(*options.record, plan, decoders);

    flowgraph->start();
    const bool has_started = !decoders.front().handler->has_flowgraph_failed();
    std::future<void> ended = std::async(std::launch::async, [&] { qec::wait(flowgraph); });
    std::optional<supervisor> watch;
    if (has_started) {
        try {
            if (calls)
                calls->start();
            watch.emplace(plan, decoders, options, calls ? &*calls : nullptr,
                          http ? &*http : nullptr);
            if (http)
                print_metrics_port(http->port());
            print_ready(decoders);
            notify_systemd("READY=1\nSTATUS=Serving");
            watch->run_until(ended);
        } catch (...) {
            request_stop();
            flowgraph->stop(); // Otherwise the destructor of `ended` would wait for ever.
            throw;
        }
    }
    request_stop();
    notify_systemd("STOPPING=1");
    flowgraph->stop();
    ended.wait();
    if (calls)
        calls->finish();
    if (watch) {
        print_counts(decoders, options);
        print_latencies(decoders);
        warn_of_oversize(decoders);
        if (hops)
            hops->warn_of_gaps();
        if (!watch->finish())
            std::_Exit(exit_status_of([&] {
                ended.get();
                return 0;
            }));
    }
    ended.get();
}

} // namespace

int run(const std::vector<std::string>& arguments) {
    catch_signals();
    return exit_status_of([&] {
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
        return 0;
    });
}

} // namespace gr::qec::server
