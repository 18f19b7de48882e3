// This file declares the ring soak, a long-running stress test of the ring path.

#pragma once

#include <gnuradio/qec/ring/counters.h>

#include <functional>
#include <string>

namespace gr::qec::stress {

/// The settings of one ring soak.
struct ring_soak_options {
    /// The soak ends after this many calls, rounded up so that every source makes the same number.
    uint64_t num_calls;
    /// The soak ends soon after this time, even if it has not made all the calls.
    double seconds;
    /// The seed that determines each call's function and arguments.
    uint64_t seed;
    /// The soak fails if no result is checked for this long.
    double stall_seconds;
    std::string device;
};

/// The progress of a ring soak, or its final result.
struct ring_soak_report {
    double seconds = 0;
    /// The number of calls whose results have been found correct.
    uint64_t num_calls = 0;
    /// The number of malformed frames that were sent on purpose.
    uint64_t num_bad_frames = 0;
    /// The counters of the host and device dispatchers. Only the final report has them.
    ring::counters host;
    ring::counters device;
};

/// Sends calls from four sources through one ring, which a host dispatcher and a device dispatcher
/// share, with malformed frames mixed in. `tick` gets the progress often, and may throw to end the
/// soak. Throws std::runtime_error for a wrong result, a wrong counter or a stall.
QEC_API ring_soak_report soak_ring(const ring_soak_options& options,
                                   const std::function<void(const ring_soak_report&)>& tick);

} // namespace gr::qec::stress
