#pragma once

#include "gpu/host_memory.h"

#include <gnuradio/qec/ring/counters.h>
#include <gnuradio/qec/ring/detail/trace.h>

#include <optional>
#include <span>

namespace gr::qec::ring {

/// How much of each call is kept for taps.
struct tap_sizes {
    uint32_t arg_bytes = 0;
    uint32_t result_bytes = 0;
};

/// The host memory in which a dispatcher counts and logs. It outlives the dispatcher.
class journal {
public:
    journal(uint64_t first_count, std::optional<tap_sizes> taps);

    /// For the dispatcher. The memory is pinned for as long as the result lives.
    struct access {
        gpu::shared_region region;
        detail::dispatcher_counters* published_counters;
        detail::log_view log;
    };
    access open(gpu::device& writer) const;

    detail::dispatcher_counters initial_counters() const;
    void add_to(counters& sum) const;

private:
    friend class journal_reader;

    const detail::dispatcher_counters& published_counters() const;

    const uint64_t d_first_count;
    detail::log_view d_log{};
    size_t d_bytes = sizeof(detail::dispatcher_counters);
    gpu::memory d_memory;
};

/// One tap's place in a journal's log.
class journal_reader {
public:
    struct record {
        served_call entry;
        /// As much as was kept. Valid until the next read.
        std::span<const uint8_t> args;
        std::span<const uint8_t> result;
    };

    explicit journal_reader(std::shared_ptr<const journal> trace);

    /// The next call, if there is one. Adds those that were overwritten unread to `num_dropped`.
    std::optional<record> read(uint64_t& num_dropped);

private:
    std::shared_ptr<const journal> d_trace;
    uint64_t d_next;
    std::vector<uint32_t> d_words;
};

} // namespace gr::qec::ring
