// Wakes a block's thread at a given time. GNU Radio's own timer for a blocked thread counts whole
// milliseconds.

#pragma once

#include <chrono>
#include <functional>

namespace gr::qec::stream {

/// Has another thread call `wake` at that time. It must be quick, and neither throw nor set an
/// alarm.
///
/// A thread has one alarm, so this does nothing if the caller's is already set for an earlier time,
/// and otherwise replaces it. The alarm is cancelled when the calling thread ends, and `wake` is
/// destroyed on that thread.
void set_alarm(std::chrono::steady_clock::time_point time, std::function<void()> wake);

} // namespace gr::qec::stream
