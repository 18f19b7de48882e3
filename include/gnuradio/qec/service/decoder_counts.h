#pragma once

#include <cstdint>

namespace gr::qec {

/// What a served decoder has done in this run, on any ring.
struct decoder_counts {
    uint64_t decodes = 0;
    /// The calls of each kind.
    uint64_t enqueues = 0;
    uint64_t gets = 0;
    uint64_t resets = 0;
    /// Calls with a status other than 0 and 4, and enqueues that made the decoder fail.
    uint64_t errors = 0;
    /// With windows: the most rounds that have waited to be decoded, and how often an enqueue was
    /// held up because they were more than `max_backlog`.
    uint64_t most_backlog = 0;
    uint64_t overruns = 0;
};

} // namespace gr::qec
