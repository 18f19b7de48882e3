#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/ring/counters.h>

#include <optional>

namespace gr::qec {

struct host_dispatcher_options {
    /// Where its handlers' graphs run.
    std::string device = "auto";
    /// It spins on this core. Without one it sleeps when idle.
    std::optional<unsigned> core;
};

/// Serves the ring on its message port "ring" from a thread of its own, with the handlers on its
/// port "calls".
class QEC_API host_dispatcher : virtual public gr::block {
public:
    using sptr = std::shared_ptr<host_dispatcher>;

    static sptr make(const host_dispatcher_options& options = {});

    /// Safe to call while the flowgraph runs.
    virtual ring::counters counters() const = 0;
};

} // namespace gr::qec
