#include "server/report.h"

#include "ring/transport/settings.h"
#include "server/output.h"

#include <fmt/format.h>

#include <bit>

namespace gr::qec::server {
namespace {

constexpr const char* prefix = "QEC_DECODING_SERVER_";

/// CUDA-Q has lines of their own for this case, and refuses several such decoders.
bool is_one_device_ring(const std::vector<station>& stations) {
    return stations.size() == 1 && stations.front().where == service::dispatch::device_graph;
}

std::string percentiles_of(const ring::counters& counted) {
    std::string text = fmt::format("calls={}", counted.calls);
    for (const auto& [name, percent] :
         {std::pair("p50", 50.0), {"p99", 99.0}, {"p999", 99.9}, {"max", 100.0}})
        if (const double seconds = counted.latency(percent); !std::isnan(seconds))
            text += fmt::format(" {}_us={:.2f}", name, 1e6 * seconds);
    return text;
}

} // namespace

void print_configured(const service::server_config& config, const invocation& asked) {
    print_line(fmt::format("Configured {} decoder(s); decoder 0 type: {}; transport: {}",
                           config.decoders.size(), config.decoders.front().type,
                           asked.transport.value_or("udp")));
}

void print_ready(const std::vector<station>& stations) {
    const std::string first = stations.front().transport->endpoint();
    if (is_one_device_ring(stations)) {
        print_line(fmt::format("{}ENDPOINT {}", prefix, first));
        return print_line(fmt::format("{}READY device_graph", prefix));
    }
    ring::settings words = ring::settings::of_line(first);
    std::string line = fmt::format("{}READY port={}", prefix, words.text("port", "0"));
    for (const std::string& word : words.unread())
        line += " " + word;
    std::string names;
    for (const station& each : stations) {
        ring::settings own = ring::settings::of_line(each.transport->endpoint());
        line += fmt::format(" ring{}={}", each.id, own.text("port", "0"));
        if (own.text("transport", "") == "shm")
            names += fmt::format(" name{}={}", each.id, own.text("name", ""));
    }
    print_line(line + names);
}

void print_counts(const std::vector<station>& stations, const invocation& asked) {
    for (const station& each : stations)
        if (const decoder_counts counted = each.handler->counts(); asked.prints_stats)
            print_line(fmt::format(
                "{}DECODER_STATS id={} decodes={} enqueues={} corrections={} resets={} errors={}",
                prefix, each.id, counted.decodes, counted.enqueues, counted.gets, counted.resets,
                counted.errors));
    if (!is_one_device_ring(stations)) {
        uint64_t on_host = 0;
        for (const station& each : stations) {
            const uint64_t calls = each.transport->counters().calls;
            print_line(fmt::format("{}RING decoder={} dispatched={}", prefix, each.id, calls));
            on_host += each.where == service::dispatch::host ? calls : 0;
        }
        print_line(fmt::format("{}DISPATCHED count={}", prefix, on_host));
        print_line(fmt::format("{}MAX_CONCURRENT_DECODERS count={}", prefix,
                               stations.front().handler->directory().most_busy()));
    }
    for (const station& each : stations) {
        const ring::counters counted = each.transport->counters();
        if (each.has_scheduler)
            print_line(fmt::format("{}SCHEDULER decoder={} fires={} relaunches={} launch_status={}",
                                   prefix, each.id, counted.fires, counted.relaunches,
                                   counted.launch_status));
        if (const decoder_counts behind = each.handler->counts(); each.has_windows)
            print_line(fmt::format("{}BACKLOG decoder={} most_rounds={} overruns={}", prefix,
                                   each.id, behind.most_backlog, behind.overruns));
        if (asked.prints_hops)
            print_line(fmt::format("QEC_HOP_STATS decoder={} stage=total {}", each.id,
                                   percentiles_of(counted)));
    }
}

void print_latencies(const std::vector<station>& stations) {
    for (const station& each : stations)
        print_line(fmt::format("{}LATENCY decoder={} {}", prefix, each.id,
                               percentiles_of(each.transport->counters())));
}

void warn_of_oversize(const std::vector<station>& stations) {
    for (const station& each : stations)
        if (const uint64_t count = each.transport->counters().oversize_frames)
            warn(fmt::format("decoder {}'s ring refused {} frames that were longer than its slots: "
                             "give it the clients' --slot-size",
                             each.id, count));
}

void print_decode(uint32_t id, const service::decoder_view& decoder) {
    const auto num_ones = [](const uint8_t* bytes, size_t count) {
        size_t ones = 0;
        for (const uint8_t byte : std::span(bytes, count))
            ones += std::popcount(byte);
        return ones;
    };
    print_spare_line(fmt::format("[DecoderStats] id={} fired={} status={} flipped={}", id,
                                 num_ones(decoder.detectors, decoder.detector_bytes),
                                 decoder.outcome[0],
                                 num_ones(decoder.outcome + 1, decoder.outcome_bytes() - 1)));
}

} // namespace gr::qec::server
