#pragma once

#include <gnuradio/qec/api.h>

#include <cstdint>
#include <vector>

namespace gr::qec::ring {

class journal;

/// What a dispatcher, or a whole ring, has done in this run. A call is counted just after its
/// reply.
class QEC_API counters {
public:
    /// Those that reached a handler, and those of them with a status other than 0.
    uint64_t calls = 0;
    uint64_t failed_calls = 0;
    /// Frames that a dispatcher left to a peer. 0 for a ring.
    uint64_t skipped = 0;

    uint64_t short_frames = 0;
    uint64_t oversize_frames = 0;
    uint64_t truncated_frames = 0;
    uint64_t bad_magic_frames = 0;
    /// For a function or key that no dispatcher serves.
    uint64_t unknown_frames = 0;

    /// A UDP ring's: datagrams that the system dropped, and replies that it refused to send.
    uint64_t overruns = 0;
    uint64_t unsent_replies = 0;

    /// The graph scheduler's. The status is CUDA's code for the last launch that failed, else 0.
    uint64_t fires = 0;
    uint64_t relaunches = 0;
    int launch_status = 0;

    /// The seconds from taking a call up to publishing its reply that `percent` of the calls stayed
    /// within, at most 7% too high. NaN before the first call.
    double latency(double percent) const;

private:
    friend class journal;
    std::vector<uint64_t> d_bins;
};

} // namespace gr::qec::ring
