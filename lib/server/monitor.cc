// This file implements the server's watch over its decoders and its recording. It logs their
// failures and losses, judges the server's health, and feeds systemd's watchdog.

#include "server/monitor.h"

#include "server/net/systemd.h"
#include "server/output.h"

#include <fmt/format.h>

namespace gr::qec::server {
namespace {

/// Each cause of each decoder gets at most one line in this time.
constexpr std::chrono::seconds log_period{10};
/// A decoder that has been in one call for this long counts as stuck.
constexpr std::chrono::seconds max_call_time{5};
constexpr std::chrono::seconds firing_rate_period{10};

} // namespace

monitor::monitor(const std::vector<decoder_blocks>& decoders, const recorder* calls)
    : d_decoders(decoders), d_recorder(calls), d_watches(decoders.size()),
      d_watchdog_period(watchdog_period()) {}

/// Returns by how much the count has grown if that is to be logged now, and otherwise 0.
uint64_t monitor::logged_count::growth_to_log(uint64_t count, bool is_last_chance) {
    if (count == logged || (clock::now() < next_line && !is_last_chance))
        return 0;
    next_line = clock::now() + log_period;
    return count - std::exchange(logged, count);
}

void monitor::check() {
    log_changes(false);
    for (size_t index = 0; index < d_decoders.size(); ++index)
        assess(d_decoders[index], d_watches[index]);
    if (d_watchdog_period && clock::now() >= d_next_watchdog && problems().empty()) {
        notify_systemd("WATCHDOG=1");
        d_next_watchdog = clock::now() + *d_watchdog_period / 4;
    }
}

void monitor::log_changes(bool is_last_chance) {
    for (size_t index = 0; index < d_decoders.size(); ++index) {
        const service::served_counts counts = d_decoders[index].served->counts();
        for (size_t at = 0; at < service::failure_causes.size(); ++at) {
            const service::failure_cause& cause = service::failure_causes[at];
            if (const uint64_t count = d_watches[index].failures[at].growth_to_log(
                    counts.*cause.count, is_last_chance))
                log_warning(fmt::format("decoder {} failed{}: {}", d_decoders[index].id,
                                        count > 1 ? fmt::format(" {} times", count) : "",
                                        cause.meaning));
        }
    }
    if (d_recorder == nullptr)
        return;
    const recording::writer_counts counts = d_recorder->counts();
    if (const uint64_t count = d_dropped_calls.growth_to_log(counts.num_dropped, is_last_chance))
        log_warning(fmt::format("the recording dropped {} calls: {}", count, counts.cause));
}

/// Updates the health and the firing rate of one decoder.
void monitor::assess(const decoder_blocks& decoder, decoder_watch& watch) {
    const clock::time_point now = clock::now();
    const service::served_counts counts = decoder.served->counts();
    const uint64_t num_calls = counts.enqueues + counts.gets + counts.resets;
    if (std::exchange(watch.num_calls, num_calls) != num_calls || !decoder.served->is_busy())
        watch.progressed_at = now;
    std::string trouble;
    if (decoder.served->has_failed() || decoder.runner().has_fault())
        trouble = fmt::format("decoder {} has had a fault, and needs a restart", decoder.id);
    else if (now - watch.progressed_at > max_call_time)
        trouble = fmt::format("decoder {} has been in one call for over {} seconds", decoder.id,
                              max_call_time.count());

    const std::lock_guard lock(d_mutex);
    if (trouble != watch.trouble)
        trouble.empty() ? log_info(fmt::format("decoder {} answers again", decoder.id))
                        : log_error(trouble);
    watch.trouble = trouble;
    // Until the first period has ended, the rate is that of all shots so far.
    const uint64_t num_detectors = counts.detectors - watch.period_start.detectors;
    if (counts.detectors == 0)
        watch.period_end = now + firing_rate_period;
    if (num_detectors > 0 && (now >= watch.period_end || watch.period_start.detectors == 0))
        watch.firing_rate =
            static_cast<double>(counts.detection_events - watch.period_start.detection_events) /
            static_cast<double>(num_detectors);
    if (now >= watch.period_end) {
        watch.period_start = counts;
        watch.period_end = now + firing_rate_period;
    }
}

/// Returns a line for each thing that keeps calls from being answered, or nothing if all is well.
std::string monitor::problems() const {
    const std::lock_guard lock(d_mutex);
    std::string lines;
    for (const decoder_watch& watch : d_watches)
        lines += watch.trouble.empty() ? "" : watch.trouble + "\n";
    return lines;
}

bool monitor::is_healthy(size_t index) const {
    const std::lock_guard lock(d_mutex);
    return d_watches[index].trouble.empty();
}

/// Returns the fraction of that decoder's detectors that fired, in the latest period of a few
/// seconds in which it had shots.
double monitor::firing_rate(size_t index) const {
    const std::lock_guard lock(d_mutex);
    return d_watches[index].firing_rate;
}

} // namespace gr::qec::server
