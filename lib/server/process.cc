// This file applies the server's settings to its whole process. It sends GNU Radio's log to
// standard error, turns signals into flags that the main thread polls, and limits the CPUs' wake-up
// latency through /dev/cpu_dma_latency.

#include "server/process.h"

#include "ring/common/settings.h"
#include "server/output.h"

#include <fmt/format.h>
#include <gnuradio/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <fcntl.h>

#include <csignal>
#include <thread>

namespace gr::qec::server {
namespace {

/// A stop usually takes under a second. This is within the 10 seconds that Docker allows.
constexpr std::chrono::seconds max_stop_time{5};

/// The exit status, once the server has printed all that it will.
constexpr int no_status = -1;
std::atomic<int> final_status{no_status};
/// SIGINT, SIGTERM and request_stop() set this flag.
std::atomic<bool> stop_requested{false};
/// SIGUSR1 sets this flag, to ask for the latencies so far.
std::atomic<bool> report_requested{false};
/// SIGHUP sets this flag.
std::atomic<bool> reload_requested{false};

/// A destination for GNU Radio's log that never makes the thread that logs wait.
class queued_sink final : public spdlog::sinks::base_sink<std::mutex> {
    void sink_it_(const spdlog::details::log_msg& message) override {
        spdlog::memory_buf_t line;
        formatter_->format(message, line);
        print_log_line({line.data(), line.size() - 1}); // The formatter has added a newline.
    }
    void flush_() override {}
};

/// Waits for a request to stop, and ends the process if it still runs `max_stop_time` later.
void enforce_stop() {
    while (!stop_requested)
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
    std::this_thread::sleep_for(max_stop_time);
    if (const int status = final_status; status != no_status)
        std::_Exit(status);
    print_error(fmt::format("a decoder or a provider did not stop within {} seconds, so the "
                            "server exits without it",
                            max_stop_time.count()));
    std::_Exit(1);
}

} // namespace

void log_to_stderr(const std::optional<std::string>& level) {
    gr::logging& log = gr::logging::singleton();
    const auto sink = std::make_shared<queued_sink>();
    sink->set_pattern(gr::logging::default_pattern);
    std::static_pointer_cast<spdlog::sinks::dist_sink_mt>(log.default_backend())->set_sinks({sink});
    std::string name = level.value_or("info");
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    const gr::log_level parsed = spdlog::level::from_str(name);
    // spdlog maps a name that it does not know to "off".
    const bool is_unknown = parsed == spdlog::level::off && name != "off";
    if (is_unknown)
        warn(fmt::format("CUDAQ_LOG_LEVEL={} is not trace, debug, info, warn, error or off", name));
    log.set_default_level(is_unknown ? spdlog::level::info : parsed);
}

void catch_signals() {
    std::signal(SIGINT, [](int) { stop_requested = true; });
    std::signal(SIGTERM, [](int) { stop_requested = true; });
    std::signal(SIGUSR1, [](int) { report_requested = true; });
    std::signal(SIGHUP, [](int) { reload_requested = true; });
    // A file that reaches the limit on sizes is treated as a full disk is.
    std::signal(SIGXFSZ, SIG_IGN);
    // A script may close the pipe once it has seen the READY line, and that must not kill the
    // server.
    std::signal(SIGPIPE, SIG_IGN);
    std::thread(enforce_stop).detach();
}

void request_stop() { stop_requested = true; }

/// Records that only cleaning up is left, so that a forced exit has this status and is no error.
void set_final_status(int status) { final_status = status; }
bool should_stop() { return stop_requested; }
bool should_reload() { return reload_requested.exchange(false); }

/// Returns whether SIGUSR1 has been received since the last call.
bool should_report() { return report_requested.exchange(false); }

std::optional<ring::file_descriptor> hold_dma_latency(const std::string& microseconds) {
    constexpr const char* path = "/dev/cpu_dma_latency";
    try {
        const auto value =
            static_cast<int32_t>(ring::parse_number("it", microseconds, 0, INT32_MAX));
        ring::file_descriptor held(open(path, O_WRONLY | O_CLOEXEC));
        if (held.get() < 0 || write(held.get(), &value, sizeof(value)) != sizeof(value))
            throw std::system_error(errno, std::generic_category(), path);
        print_line(fmt::format("QEC_DECODING_SERVER_CPU_DMA_LATENCY held at {} us", value));
        return held;
    } catch (const std::exception& error) {
        warn(fmt::format("QEC_DECODING_SERVER_CPU_DMA_LATENCY_US is not held: {}", error.what()));
        return std::nullopt;
    }
}

} // namespace gr::qec::server
