// This file formats the lines that the server prints when it starts, when it gets SIGUSR1, and when
// it ends. Scripts written for CUDA-Q's server match them, so their formats must not change.
// docs/server.md lists them.

#include "server/report.h"

#include "ring/common/settings.h"
#include "server/output.h"

#include <fmt/format.h>

#include <bit>

namespace gr::qec::server {
namespace {

constexpr const char* prefix = "QEC_DECODING_SERVER_";

/// Returns whether the only decoder has the dispatch device_graph. CUDA-Q prints different lines in
/// that case, and refuses several such decoders.
bool is_one_device_ring(const std::vector<decoder_blocks>& decoders) {
    return decoders.size() == 1 && decoders.front().dispatch == service::dispatch::device_graph;
}

/// Formats a ring's number of calls and its latency percentiles in microseconds. Percentiles that
/// have no value yet are left out.
std::string percentiles_of(const ring::counters& counters) {
    std::string text = fmt::format("calls={}", counters.calls);
    for (const auto& [name, percent] :
         {std::pair("p50", 50.0), {"p99", 99.0}, {"p999", 99.9}, {"max", 100.0}})
        if (const double seconds = counters.latency(percent); !std::isnan(seconds))
            text += fmt::format(" {}_us={:.2f}", name, 1e6 * seconds);
    return text;
}

} // namespace

void print_configured(const config::server_config& config, const server_options& options) {
    print_line(fmt::format("Configured {} decoder(s); decoder 0 type: {}; transport: {}",
                           config.decoders.size(), config.decoders.front().type,
                           options.transport.value_or("udp")));
}

void print_metrics_port(uint16_t port) {
    print_line(fmt::format("{}METRICS port={}", prefix, port));
}

void print_ready(const std::vector<decoder_blocks>& decoders) {
    const std::string first = decoders.front().transport->endpoint();
    if (is_one_device_ring(decoders)) {
        print_line(fmt::format("{}ENDPOINT {}", prefix, first));
        return print_line(fmt::format("{}READY device_graph", prefix));
    }
    ring::settings fields = ring::settings::of_line(first);
    std::string line = fmt::format("{}READY port={}", prefix, fields.text("port", "0"));
    for (const std::string& field : fields.unread())
        line += " " + field;
    std::string names;
    for (const decoder_blocks& decoder : decoders) {
        ring::settings endpoint = ring::settings::of_line(decoder.transport->endpoint());
        line += fmt::format(" ring{}={}", decoder.id, endpoint.text("port", "0"));
        if (endpoint.text("transport", "") == "shm")
            names += fmt::format(" name{}={}", decoder.id, endpoint.text("name", ""));
    }
    print_line(line + names);
}

void print_counts(const std::vector<decoder_blocks>& decoders, const server_options& options) {
    for (const decoder_blocks& decoder : decoders)
        if (const decoder_counts counters = decoder.handler->counts(); options.print_stats)
            print_line(fmt::format(
                "{}DECODER_STATS id={} decodes={} enqueues={} corrections={} resets={} errors={}",
                prefix, decoder.id, counters.decodes, counters.enqueues, counters.gets,
                counters.resets, counters.errors));
    if (!is_one_device_ring(decoders)) {
        uint64_t on_host = 0;
        for (const decoder_blocks& decoder : decoders) {
            const uint64_t calls = decoder.transport->counters().calls;
            print_line(fmt::format("{}RING decoder={} dispatched={}", prefix, decoder.id, calls));
            on_host += decoder.dispatch == service::dispatch::host ? calls : 0;
        }
        print_line(fmt::format("{}DISPATCHED count={}", prefix, on_host));
        print_line(fmt::format("{}MAX_CONCURRENT_DECODERS count={}", prefix,
                               decoders.front().handler->directory().max_busy()));
    }
    for (const decoder_blocks& decoder : decoders) {
        const ring::counters counters = decoder.transport->counters();
        if (decoder.has_scheduler)
            print_line(fmt::format("{}SCHEDULER decoder={} fires={} relaunches={} launch_status={}",
                                   prefix, decoder.id, counters.fires, counters.relaunches,
                                   counters.launch_status));
        if (const decoder_counts counts = decoder.handler->counts(); decoder.has_windows)
            print_line(fmt::format("{}BACKLOG decoder={} most_rounds={} overruns={}", prefix,
                                   decoder.id, counts.most_backlog, counts.overruns));
        if (options.print_hop_stats)
            print_line(fmt::format("QEC_HOP_STATS decoder={} stage=total {}", decoder.id,
                                   percentiles_of(counters)));
    }
}

void print_latencies(const std::vector<decoder_blocks>& decoders) {
    for (const decoder_blocks& decoder : decoders)
        print_line(fmt::format("{}LATENCY decoder={} {}", prefix, decoder.id,
                               percentiles_of(decoder.transport->counters())));
}

/// Warns of each ring that refused frames because they were longer than its slots.
void warn_of_oversize(const std::vector<decoder_blocks>& decoders) {
    for (const decoder_blocks& decoder : decoders)
        if (const uint64_t count = decoder.transport->counters().oversize_frames)
            warn(fmt::format("decoder {}'s ring refused {} frames that were longer than its slots: "
                             "give it the clients' --slot-size",
                             decoder.id, count));
}

/// Prints a [DecoderStats] line for the decode that decoder `id` has just finished.
void print_decode(uint32_t id, const service::decoder_view& decoder) {
    const auto num_ones = [](const uint8_t* bytes, size_t count) {
        size_t ones = 0;
        for (const uint8_t byte : std::span(bytes, count))
            ones += std::popcount(byte);
        return ones;
    };
    // "fired" counts the detection events, and "flipped" the observables that the decoder predicts
    // to have flipped. The outcome is a status byte followed by those observables.
    print_droppable_line(fmt::format("[DecoderStats] id={} fired={} status={} flipped={}", id,
                                     num_ones(decoder.detectors, decoder.detector_bytes),
                                     decoder.outcome[0],
                                     num_ones(decoder.outcome + 1, decoder.outcome_bytes() - 1)));
}

} // namespace gr::qec::server
