#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/stream/options.h>

#include <cstdint>
#include <functional>

namespace gr::qec::stress {

struct soak_options {
    double seconds;
    size_t chain;
    size_t branches;
    uint64_t seed;
    /// A checker that gets no item for this long has stalled.
    double stall_seconds;
    /// The ring size is the long graph's.
    stream_options stream;
};

struct memory_use {
    size_t host_bytes = 0;
    size_t device_bytes = 0;
};

struct soak_report {
    double seconds = 0;
    /// Those that the slowest checker of the long graph found right.
    uint64_t long_graph_items = 0;
    uint64_t short_graphs = 0;
    uint64_t short_graph_items = 0;
    /// With only the long graph running: after a tenth of the time, and at the end.
    memory_use early, late;
};

/// Runs one long graph for the whole time, and beside it one short graph after another. It goes on
/// until data has lapped the long graph's rings and a short graph has ended. Throws
/// std::runtime_error for a wrong item or a stall. `tick` is called often, and may throw.
QEC_API soak_report soak(const soak_options& options,
                         const std::function<void(const soak_report&)>& tick);

} // namespace gr::qec::stress
