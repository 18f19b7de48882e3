// The host memory to which a dispatcher publishes its counters and a log of its latest calls, and
// the reader through which a ring_tap block or a recorder follows that log.

#pragma once

#include "gpu/host_memory.h"

#include <gnuradio/qec/ring/counters.h>
#include <gnuradio/qec/ring/detail/trace.h>

#include <optional>
#include <span>

namespace gr::qec::ring {

/// How many bytes of each call's arguments and result the log keeps for taps.
struct tap_sizes {
    uint32_t arg_bytes = 0;
    uint32_t result_bytes = 0;
    /// The log holds as many records as fit in this, but at least two.
    size_t max_log_bytes = 16 << 20;
};

/// One dispatcher's counters and log of calls. The dispatcher writes them, and any thread may read
/// them, also after the dispatcher has been destroyed.
class trace_buffer {
public:
    /// Counters and record numbers start at `first_count`, the number of the ring's first frame.
    /// Without `taps`, there is no log.
    trace_buffer(uint64_t first_count, std::optional<tap_sizes> taps);

    /// The addresses through which a dispatcher writes. The memory stays pinned while this lives.
    struct access {
        gpu::shared_region region;
        detail::dispatcher_counters* published_counters;
        detail::log_view log;
    };
    /// Maps the memory for the device on which the dispatcher's loop runs.
    access open(gpu::device& writer) const;
    /// Returns whether that device is a GPU, whose clock is not the host's.
    bool is_written_by_gpu() const { return d_is_written_by_gpu; }

    /// Returns the values at which the counters start, for the loop's own copy of them.
    detail::dispatcher_counters initial_counters() const;
    /// Adds what the dispatcher has counted so far to `sum`.
    void add_to(counters& sum) const;
    /// Does the same for the counts by which `detail::counter` goes, without `last_launch_status`.
    void add_to(detail::dispatcher_counters& sum) const;

private:
    friend class trace_reader;

    const detail::dispatcher_counters& published_counters() const;

    const uint64_t d_first_count;
    /// The log at its host address. Its `words` are null if there is no tap.
    detail::log_view d_log{};
    /// The size of `d_memory`, which holds the counters and then the log.
    size_t d_bytes = 0;
    gpu::memory d_memory;
    mutable bool d_is_written_by_gpu = false;
};

/// One tap's cursor in the log of a trace buffer. The dispatcher never waits for it, so a slow
/// reader loses records.
class trace_reader {
public:
    /// One frame from the log.
    struct record {
        detail::log_entry entry;
        /// As much of the arguments and the result as the log keeps. Both are valid until the next
        /// read().
        std::span<const uint8_t> args;
        std::span<const uint8_t> result;
    };

    explicit trace_reader(std::shared_ptr<const trace_buffer> trace);

    /// Returns the next frame, if there is one. It adds to `num_dropped` the number of frames that
    /// were overwritten before they could be read.
    std::optional<record> read(uint64_t& num_dropped);

private:
    /// Copies the words from `first` to `end` of the next record to `d_words`. The result is
    /// positive if one has been overwritten, or else negative if one has not been written yet.
    int32_t copy_words(uint32_t first, uint32_t end);

    std::shared_ptr<const trace_buffer> d_trace;
    /// The number of the next record to read.
    uint64_t d_next;
    /// The number after the last record that the dispatcher is known to have counted.
    uint64_t d_end = d_next;
    /// A copy of the last record read, without the record numbers that its words carry in the log.
    std::vector<uint32_t> d_words;
};

} // namespace gr::qec::ring
