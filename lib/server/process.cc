#include "server/process.h"

#include "ring/transport/settings.h"
#include "server/output.h"

#include <fmt/format.h>
#include <gnuradio/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <fcntl.h>

#include <csignal>

namespace gr::qec::server {
namespace {

std::atomic<bool> was_asked_to_stop{false};
std::atomic<bool> was_asked_to_report{false};

} // namespace

void log_to_stderr(const std::optional<std::string>& level) {
    gr::logging& log = gr::logging::singleton();
    const auto sink = std::make_shared<spdlog::sinks::stderr_sink_mt>();
    sink->set_pattern(gr::logging::default_pattern);
    std::static_pointer_cast<spdlog::sinks::dist_sink_mt>(log.default_backend())->set_sinks({sink});
    std::string word = level.value_or("info");
    std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
    const gr::log_level known = spdlog::level::from_str(word);
    const bool is_unknown = known == spdlog::level::off && word != "off";
    if (is_unknown)
        warn(fmt::format("CUDAQ_LOG_LEVEL={} is not trace, debug, info, warn, error or off", word));
    log.set_default_level(is_unknown ? spdlog::level::info : known);
}

void catch_signals() {
    std::signal(SIGINT, [](int) { was_asked_to_stop = true; });
    std::signal(SIGTERM, [](int) { was_asked_to_stop = true; });
    std::signal(SIGUSR1, [](int) { was_asked_to_report = true; });
    // A script may stop reading once it has seen READY.
    std::signal(SIGPIPE, SIG_IGN);
}

bool should_stop() { return was_asked_to_stop; }
bool should_report() { return was_asked_to_report.exchange(false); }

std::optional<ring::descriptor> hold_dma_latency(const std::string& microseconds) {
    constexpr const char* path = "/dev/cpu_dma_latency";
    try {
        const auto value = static_cast<int32_t>(ring::number_of("it", microseconds, 0, INT32_MAX));
        ring::descriptor held(open(path, O_WRONLY | O_CLOEXEC));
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
