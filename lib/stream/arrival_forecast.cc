// Implements arrival_forecast, which predicts when a live source's next items will arrive, so that
// its readers can sleep until just before that. The period is the median of the last three gaps
// between writes, so one late write does not change it.

#include "stream/arrival_forecast.h"

#include <algorithm>
#include <utility>

namespace gr::qec::stream {
namespace {

constexpr std::chrono::nanoseconds first_lead = std::chrono::microseconds(100);
constexpr std::chrono::nanoseconds min_lead = std::chrono::microseconds(10);
/// A window reaches no further than this to either side of the expected write, nor further than the
/// fraction of a period below. That bounds what a wrong forecast costs.
constexpr std::chrono::nanoseconds max_reach = std::chrono::microseconds(500);
constexpr int reaches_per_period = 5;
/// The lead changes by one part in so many. These balance when readers are late for 3% of writes.
constexpr int lead_growth = 4;
constexpr int lead_shrinkage = 128;

} // namespace

void arrival_forecast::reset(clock::duration min_period) {
    const std::lock_guard lock(d_mutex);
    d_min_period = min_period;
    d_last_write = {};
    d_gaps = {};
    d_lead = first_lead;
    d_is_steady = false;
}

bool arrival_forecast::record_write(clock::time_point now, bool is_small) {
    const std::lock_guard lock(d_mutex);
    const bool was_awake = std::exchange(d_is_reader_awake, false);
    const bool was_awaited = d_is_steady && was_awake && now < d_window.end;
    if (d_is_steady)
        d_lead += was_awake ? -d_lead / lead_shrinkage : d_lead / lead_growth;
    const clock::duration gap = now - std::exchange(d_last_write, now);
    d_gaps = {is_small ? gap : clock::duration::zero(), d_gaps[0], d_gaps[1]};

    auto sorted = d_gaps;
    std::ranges::sort(sorted);
    const clock::duration period = sorted[1];
    d_is_steady = sorted[0] > d_min_period && sorted[0] >= period - period / 4;
    if (d_is_steady) {
        const clock::duration reach = std::min(max_reach, period / reaches_per_period);
        d_lead = std::min(std::max(d_lead, min_lead), reach);
        d_window = {now + period - d_lead, now + period + reach};
    }
    return was_awaited;
}

/// Records that a reader has begun to spin in the current window.
void arrival_forecast::record_awake() {
    const std::lock_guard lock(d_mutex);
    d_is_reader_awake = true;
}

/// Returns the window of time in which the next write is expected, or nothing if the pace is not
/// steady.
std::optional<arrival_forecast::window> arrival_forecast::next_window() const {
    const std::lock_guard lock(d_mutex);
    return d_is_steady ? std::optional(d_window) : std::nullopt;
}

} // namespace gr::qec::stream
