// This file declares the watch that the server's main thread keeps while the rings serve. It reads
// only counters, so host rings and device rings are watched alike, and no call waits for it.

#pragma once

#include "server/decoder_blocks.h"
#include "server/recorder.h"

namespace gr::qec::server {

/// Logs the decoders' failures and the recording's losses, judges the server's health, and feeds
/// systemd's watchdog while that is good.
class monitor {
public:
    /// `decoders` must have started, and `calls` may be null. Both must outlive this object.
    monitor(const std::vector<decoder_blocks>& decoders, const recorder* calls);

    /// Looks at everything once. Call it several times a second.
    void check();
    /// Logs what the bound on the log's rate has held back.
    void finish() { log_changes(true); }

    // Any thread may call the remaining functions.

    /// Returns a line for each thing that keeps calls from being answered, or nothing if all is
    /// well.
    std::string problems() const;
    /// Returns whether the decoder with that index can answer calls.
    bool is_healthy(size_t index) const;
    /// Returns the fraction of that decoder's detectors that fired, in the latest period of a few
    /// seconds in which it had shots. It is NaN until it has had one.
    double firing_rate(size_t index) const;

private:
    using clock = std::chrono::steady_clock;

    /// Bounds how often the growth of one count is logged.
    struct logged_count {
        uint64_t logged = 0;
        clock::time_point next_line;

        /// Returns by how much the count has grown if that is to be logged now, and otherwise 0.
        uint64_t growth_to_log(uint64_t count, bool is_last_chance);
    };

    /// What the monitor remembers about one decoder from one check to the next.
    struct decoder_watch {
        std::array<logged_count, service::failure_causes.size()> failures;
        /// The number of calls at the last check, and the last time that the decoder was idle or
        /// had begun another.
        uint64_t num_calls = 0;
        clock::time_point progressed_at = clock::now();
        /// The counts at the start of the period for the firing rate, and that period's end.
        service::served_counts period_start;
        clock::time_point period_end;
        /// The mutex guards these two.
        double firing_rate = NAN;
        std::string trouble;
    };

    void log_changes(bool is_last_chance);
    /// Updates the health and the firing rate of one decoder.
    void assess(const decoder_blocks& decoder, decoder_watch& watch);

    const std::vector<decoder_blocks>& d_decoders;
    const recorder* const d_recorder;
    std::vector<decoder_watch> d_watches;
    logged_count d_dropped_calls;
    const std::optional<std::chrono::microseconds> d_watchdog_period;
    clock::time_point d_next_watchdog;
    mutable std::mutex d_mutex;
};

} // namespace gr::qec::server
