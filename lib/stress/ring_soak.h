#pragma once

#include <gnuradio/qec/ring/counters.h>

#include <functional>
#include <string>

namespace gr::qec::stress {

struct ring_soak_options {
    /// It ends after these, rounded up to a call for each source, or soon after that time.
    uint64_t num_calls;
    double seconds;
    uint64_t seed;
    double stall_seconds;
    std::string device;
};

struct ring_soak_report {
    double seconds = 0;
    /// Those whose results were found right.
    uint64_t num_calls = 0;
    uint64_t num_bad_frames = 0;
    ring::counters host;
    ring::counters device;
};

/// Four sources call through one ring that a host and a device dispatcher share, with bad frames
/// mixed in. Throws std::runtime_error for a wrong result, a wrong count or a stall.
QEC_API ring_soak_report soak_ring(const ring_soak_options& options,
                                   const std::function<void(const ring_soak_report&)>& tick);

} // namespace gr::qec::stress
