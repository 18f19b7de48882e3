// The host memory to which a dispatcher publishes its counters and a log of its latest calls, and
// the reader through which a ring_tap block follows that log.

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

    /// Returns the values at which the counters start, for the loop's own copy of them.
    detail::dispatcher_counters initial_counters() const;
    /// Adds what the dispatcher has counted so far to `sum`.
    void add_to(counters& sum) const;

private:
    friend class trace_reader;

    const detail::dispatcher_counters& published_counters() const;

    const uint64_t d_first_count;
    /// The log at its host address. Its `words` are null if there is no tap.
    detail::log_view d_log{};
    /// The size of `d_memory`, which holds the counters and then the log.
    size_t d_bytes = sizeof(detail::dispatcher_counters);
    gpu::memory d_memory;
};

/// One tap's cursor in the log of a trace buffer. The dispatcher never waits for it, so a slow
/// reader loses records.
class trace_reader {
public:
    /// One call from the log.
    struct record {
        served_call entry;
        /// As much of the arguments and the result as the log keeps. Both are valid until the next
        /// read().
        std::span<const uint8_t> args;
        std::span<const uint8_t> result;
    };

    explicit trace_reader(std::shared_ptr<const trace_buffer> trace);

    /// Returns the next call, if there is one. It adds to `num_dropped` the number of calls that
    /// were overwritten before they could be read.
    std::optional<record> read(uint64_t& num_dropped);

private:
    std::shared_ptr<const trace_buffer> d_trace;
    /// The number of the next record to read.
    uint64_t d_next;
    /// A copy of the last record read, without the record numbers that its words carry in the log.
    std::vector<uint32_t> d_words;
};

} // namespace gr::qec::ring
