// This file declares the stream soak, a long-running stress test that checks every item of
// flowgraphs that mix CPU and GPU blocks.

#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/stream/options.h>

#include <cstdint>
#include <functional>

namespace gr::qec::stress {

/// The settings of one stream soak.
struct soak_options {
    /// The soak runs for at least this long.
    double seconds;
    /// The long flowgraph has `branches` parallel chains, each of `chain` blocks.
    size_t chain;
    size_t branches;
    /// The seed of the data, and of the shapes of the short flowgraphs.
    uint64_t seed;
    /// The soak fails if a checker gets no item for this long, or a flowgraph takes this long to
    /// stop.
    double stall_seconds;
    /// The device of all flowgraphs, and the ring buffer size of the long flowgraph.
    stream_options stream;
};

/// The memory that is in use on the host and on the GPU. The latter is 0 if the soak uses no GPU.
struct memory_use {
    size_t host_bytes = 0;
    size_t device_bytes = 0;
};

/// The progress of a soak, or its final result.
struct soak_report {
    double seconds = 0;
    /// The number of items that the long flowgraph's slowest checker has found correct.
    uint64_t long_graph_items = 0;
    /// The number of short flowgraphs that have finished, and the sum of their slowest checkers'
    /// items.
    uint64_t short_graphs = 0;
    uint64_t short_graph_items = 0;
    /// The memory in use after a tenth of the time, and at the end. Both are measured while only
    /// the long flowgraph runs, so growth between them suggests a leak.
    memory_use early, late;
    /// The longest times that it took to build and start a short flowgraph, and to stop and destroy
    /// one.
    double max_start_seconds = 0;
    double max_stop_seconds = 0;
};

/// Runs one long flowgraph for the whole time, and beside it one short flowgraph after another. It
/// goes on past the time until the data has wrapped round the long flowgraph's ring buffers and a
/// short flowgraph has ended. `tick` gets the progress often, and may throw to end the soak. Throws
/// std::runtime_error for a wrong item or a stall.
QEC_API soak_report soak(const soak_options& options,
                         const std::function<void(const soak_report&)>& tick);

} // namespace gr::qec::stress
