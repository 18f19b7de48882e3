// This file has all that a served decoder counts: the public counts, and those that the server's
// log and metrics add to them.

#pragma once

#include <gnuradio/qec/service/decoder_counts.h>

#include <array>

namespace gr::qec::service {

/// The counts of a served decoder in this run. A volume is all the measurements of one shot.
struct served_counts : decoder_counts {
    /// The volumes with these two statuses, whether or not they made the decoder fail.
    uint64_t gave_up = 0;
    uint64_t unexplained = 0;
    /// The detectors that have gone to the decoder, and those of them that had fired. Both are
    /// counted only if the decoder is monitored.
    uint64_t detectors = 0;
    uint64_t detection_events = 0;

    /// The times that the decoder failed, by the causes that `failure_causes` explains.
    uint64_t failed_malformed = 0;
    uint64_t failed_overrun = 0;
    uint64_t failed_early_end = 0;
    uint64_t failed_counter = 0;
    uint64_t failed_gave_up = 0;
    uint64_t failed_unexplained = 0;
    uint64_t failed_interrupted = 0;
};

/// Names one of the counts.
using served_count = uint64_t served_counts::*;

/// One reason for which a decoder enters a failed state.
struct failure_cause {
    served_count count;
    /// The value of the label `cause` in the metrics.
    const char* label;
    /// The explanation in the log.
    const char* meaning;
};

inline constexpr std::array<failure_cause, 7> failure_causes{{
    {&served_counts::failed_malformed, "malformed", "an enqueue was malformed or truncated"},
    {&served_counts::failed_overrun, "overrun",
     "an enqueue had more bits than were left of the shot"},
    {&served_counts::failed_early_end, "early_end",
     "an enqueue with a final mapping came where no shot can end"},
    {&served_counts::failed_counter, "counter",
     "an enqueue's counter was out of sequence, so a round was lost or repeated"},
    {&served_counts::failed_gave_up, "gave_up", "it gave up on a shot, and has fail_on_give_up"},
    {&served_counts::failed_unexplained, "unexplained",
     "no errors of its model explain a shot's detection events"},
    {&served_counts::failed_interrupted, "interrupted", "a decode was interrupted by a stop"},
}};

} // namespace gr::qec::service
