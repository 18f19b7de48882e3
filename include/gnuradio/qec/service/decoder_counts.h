/// \file
/// \brief The counts of the calls that a served decoder has answered.

#pragma once

#include <cstdint>

namespace gr::qec {

/// \brief What a served decoder has done in this run, for calls from any ring.
struct decoder_counts {
    /// The number of volumes that were decoded. A volume is all the measurements of one shot.
    uint64_t decodes = 0;
    /// The number of `enqueue_syndromes` calls.
    uint64_t enqueues = 0;
    /// The number of gets: of corrections, with or without the gap, and of logical measurements.
    uint64_t gets = 0;
    /// The number of `reset_decoder` calls.
    uint64_t resets = 0;
    /// The number of calls with a status other than 0 and 4 (not ready), plus the enqueues that had
    /// status 0 but made the decoder fail.
    uint64_t errors = 0;
    /// With windows, the peak number of rounds that were waiting to be decoded.
    uint64_t most_backlog = 0;
    /// With windows, how often an enqueue had to wait because the backlog was over `max_backlog`.
    uint64_t overruns = 0;
};

} // namespace gr::qec
