// This file writes the server's counters in Prometheus's text format.

#include "server/metrics.h"

#include "server/process.h"

#include <fmt/format.h>

namespace gr::qec::server {
namespace {

using service::served_counts;
namespace rings = ring::detail;

/// Builds the text, one family of samples after another.
class metrics_text {
public:
    /// Starts a family. Its name gets the prefix of all our metrics.
    void family(std::string_view name, std::string_view type, std::string_view help) {
        d_family = fmt::format("qec_{}", name);
        fmt::format_to(std::back_inserter(d_text), "# HELP {0} {1}\n# TYPE {0} {2}\n", d_family,
                       help, type);
    }

    /// Adds a sample to the family. `labels` is a list such as `a="1",b="2"`, and may be empty.
    template <class Number>
    void sample(std::string_view labels, Number value, std::string_view suffix = "") {
        fmt::format_to(std::back_inserter(d_text), "{}{}{}{}{} {}\n", d_family, suffix,
                       labels.empty() ? "" : "{", labels, labels.empty() ? "" : "}", value);
    }

    std::string take() { return std::move(d_text); }

private:
    std::string d_family;
    std::string d_text;
};

/// One decoder's counters and its ring's, as they were read for one scrape.
struct decoder_snapshot {
    size_t index;
    /// The label that names the decoder.
    std::string label;
    served_counts counts;
    rings::dispatcher_counters ring_counts;
    ring::counters losses;

    /// Returns that label and one more.
    template <class Value>
    std::string labels(std::string_view name, const Value& value) const {
        return fmt::format("{},{}=\"{}\"", label, name, value);
    }
};
using snapshots = std::vector<decoder_snapshot>;

void add_decoder_metrics(metrics_text& text, const snapshots& decoders,
                         const metric_sources& server) {
    const auto each = [&](const char* name, const char* type, const char* help, auto value_of) {
        text.family(name, type, help);
        for (const decoder_snapshot& decoder : decoders)
            text.sample(decoder.label, value_of(decoder));
    };
    const auto counter = [&](const char* name, service::served_count count, const char* help) {
        each(name, "counter", help, [&](const auto& decoder) { return decoder.counts.*count; });
    };
    text.family("calls_total", "counter", "Calls that the decoder ran, from any ring.");
    for (const decoder_snapshot& decoder : decoders) {
        text.sample(decoder.labels("call", "enqueue"), decoder.counts.enqueues);
        text.sample(decoder.labels("call", "get"), decoder.counts.gets);
        text.sample(decoder.labels("call", "reset"), decoder.counts.resets);
    }
    counter("decodes_total", &served_counts::decodes, "Shots that were decoded.");
    counter("give_ups_total", &served_counts::gave_up, "Shots on which the decoder gave up.");
    counter("unexplained_total", &served_counts::unexplained,
            "Shots that no errors of the model explain.");
    text.family("failures_total", "counter", "Times that the decoder entered a failed state.");
    for (const decoder_snapshot& decoder : decoders)
        for (const service::failure_cause& cause : service::failure_causes)
            text.sample(decoder.labels("cause", cause.label), decoder.counts.*cause.count);
    counter("detectors_total", &served_counts::detectors, "Detectors of all shots so far.");
    counter("detection_events_total", &served_counts::detection_events, "Detectors that fired.");
    text.family("firing_ratio", "gauge", "Fraction of the detectors that fired in recent shots.");
    for (const decoder_snapshot& decoder : decoders)
        if (const double rate = server.watch.firing_rate(decoder.index); !std::isnan(rate))
            text.sample(decoder.label, rate);
    each("backlog_rounds", "gauge", "Rounds that wait to be decoded in windows.",
         [&](const auto& decoder) { return server.decoders[decoder.index].served->backlog(); });
    each("max_backlog_rounds", "gauge", "Highest backlog since the server started.",
         [](const auto& decoder) { return decoder.counts.most_backlog; });
    counter("backlog_overruns_total", &served_counts::overruns,
            "Times that an enqueue waited because the backlog was over its limit.");
    each("decoder_healthy", "gauge", "1 unless the decoder is stuck or has had a fault.",
         [&](const auto& decoder) { return server.watch.is_healthy(decoder.index) ? 1 : 0; });
    each("decoder_reloads_total", "counter", "Times that a reload replaced the decoder.",
         [&](const auto& decoder) { return server.reloads.num_replacements(decoder.index); });
}

/// Adds a ring's histogram, with a bucket for each doubling of the time. Its sum is estimated from
/// the ring's own, finer bins.
void add_latencies(metrics_text& text, const decoder_snapshot& decoder) {
    constexpr uint64_t first_bound_ns = 256;
    uint64_t count = 0;
    double sum_ns = 0;
    for (uint32_t bin = 0; bin < rings::num_bins; ++bin) {
        const uint64_t in_bin = decoder.ring_counts.bins[bin];
        const uint64_t bound = rings::min_time_in(bin + 1);
        count += in_bin;
        sum_ns +=
            static_cast<double>(in_bin) * static_cast<double>(rings::min_time_in(bin) + bound) / 2;
        if (bound >= first_bound_ns && std::has_single_bit(bound) && bin + 1 < rings::num_bins)
            text.sample(decoder.labels("le", static_cast<double>(bound) / 1e9), count, "_bucket");
    }
    text.sample(decoder.labels("le", "+Inf"), count, "_bucket");
    text.sample(decoder.label, sum_ns / 1e9, "_sum");
    text.sample(decoder.label, count, "_count");
}

void add_ring_metrics(metrics_text& text, const snapshots& decoders, metric_sources& server) {
    text.family("replies_total", "counter", "Calls on the decoder's ring, by their status.");
    for (const decoder_snapshot& decoder : decoders) {
        const uint64_t* counts = decoder.ring_counts.counts;
        // The two counts are not read at the same moment, and a counter must never fall.
        uint64_t& num_successes = server.num_successes[decoder.index];
        if (counts[rings::num_calls] > num_successes + counts[rings::num_failed])
            num_successes = counts[rings::num_calls] - counts[rings::num_failed];
        text.sample(decoder.labels("status", 0), num_successes);
        for (uint32_t status = 1; status <= service::status::syndromes_dropped; ++status)
            text.sample(decoder.labels("status", status),
                        counts[rings::num_with_status + status - 1]);
    }
    text.family("call_duration_seconds", "histogram",
                "Time from when the decoder's ring picks up a call until it replies.");
    for (const decoder_snapshot& decoder : decoders)
        add_latencies(text, decoder);
    text.family("bad_frames_total", "counter", "Bad frames on the decoder's ring.");
    for (const decoder_snapshot& decoder : decoders) {
        text.sample(decoder.labels("fault", "short"), decoder.losses.short_frames);
        text.sample(decoder.labels("fault", "bad_magic"), decoder.losses.bad_magic_frames);
        text.sample(decoder.labels("fault", "oversize"), decoder.losses.oversize_frames);
        text.sample(decoder.labels("fault", "truncated"), decoder.losses.truncated_frames);
        text.sample(decoder.labels("fault", "unknown"), decoder.losses.unknown_frames);
    }
    text.family("lost_datagrams_total", "counter", "Datagrams that the decoder's UDP ring lost.");
    for (const decoder_snapshot& decoder : decoders) {
        text.sample(decoder.labels("direction", "request"), decoder.losses.overruns);
        text.sample(decoder.labels("direction", "reply"), decoder.losses.unsent_replies);
    }
}

void add_server_metrics(metrics_text& text, const metric_sources& server) {
    text.family("start_time_seconds", "gauge", "Time at which the server started, since 1970.");
    text.sample("", server.start_time);
    text.family("reloads_total", "counter", "Reloads of the configuration.");
    text.sample("result=\"success\"", server.reloads.num_succeeded());
    text.sample("result=\"failure\"", server.reloads.num_failed());
    text.family("last_reload_successful", "gauge", "0 if the last reload failed, and otherwise 1.");
    text.sample("", server.reloads.is_up_to_date() ? 1 : 0);
    if (server.calls == nullptr)
        return;
    const recording::writer_counts counts = server.calls->counts();
    text.family("recording_calls_total", "counter", "Calls and bad frames for the recording.");
    text.sample("result=\"written\"", counts.num_written);
    text.sample("result=\"dropped\"", counts.num_dropped);
    text.family("recording_bytes_total", "counter", "Bytes written to the recording's files.");
    text.sample("", counts.num_bytes);
}

std::string metrics_of(metric_sources& server) {
    snapshots decoders;
    for (const decoder_blocks& decoder : server.decoders)
        decoders.push_back({decoders.size(), fmt::format("decoder=\"{}\"", decoder.id),
                            decoder.served->counts(), decoder.runner().detailed_total(),
                            decoder.runner().total()});
    metrics_text text;
    add_decoder_metrics(text, decoders, server);
    add_ring_metrics(text, decoders, server);
    add_server_metrics(text, server);
    return text.take();
}

} // namespace

/// Returns the page at /metrics or /healthz, or else one that says that there is none.
page page_at(std::string_view path, metric_sources& server) {
    if (path == "/metrics")
        return {200, metrics_of(server), "text/plain; version=0.0.4; charset=utf-8"};
    if (path != "/healthz")
        return {404, "there are only /metrics and /healthz\n"};
    const std::string problems =
        should_stop() ? "the server is stopping\n" : server.watch.problems();
    return problems.empty() ? page{200, "ok\n"} : page{503, problems};
}

} // namespace gr::qec::server
