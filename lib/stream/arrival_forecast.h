// Predicts when a live source's next items will arrive on an edge. Its readers can then sleep until
// just before that, and are awake when the items come, without spinning all the time in between.

#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>

namespace gr::qec::stream {

/// Learns the period of an edge's writes, and how early its readers must be woken. Any thread may
/// use it.
class arrival_forecast {
public:
    using clock = std::chrono::steady_clock;

    /// The time for which readers should spin, around an expected write.
    struct window {
        clock::time_point begin;
        clock::time_point end;
    };

    /// Forgets all writes. From now on, only periods above `min_period` are predicted.
    void reset(clock::duration min_period);

    /// Records a write, and returns whether a reader was spinning for it. Only a series of writes
    /// that are all `is_small` is predicted, since for large ones a wake-up does not matter.
    bool record_write(clock::time_point now, bool is_small);
    /// Records that a reader has begun to spin in the current window.
    void record_awake();

    /// Returns whether the latest writes have come at a steady pace.
    bool is_steady() const { return d_is_steady; }
    /// Returns the window of the next write, or nothing if the pace is not steady.
    std::optional<window> next_window() const;

private:
    mutable std::mutex d_mutex;
    clock::duration d_min_period = clock::duration::max();
    clock::time_point d_last_write;
    /// The times between the latest writes, newest first. A write that was not small has 0.
    std::array<clock::duration, 3> d_gaps{};
    /// How long before an expected write the window begins. It covers both the time that a wake-up
    /// takes and the source's jitter: it grows if readers were late, and otherwise slowly shrinks.
    clock::duration d_lead{};
    window d_window;
    bool d_is_reader_awake = false;
    std::atomic<bool> d_is_steady{false};
};

} // namespace gr::qec::stream
