#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/ring/counters.h>

namespace gr::qec {

struct device_dispatcher_options {
    std::string device = "auto";
};

/// Serves the ring on its message port "ring" from a resident kernel, with the handlers on its port
/// "calls". If one of them is a graph, the kernel is a graph scheduler.
class QEC_API device_dispatcher : virtual public gr::block {
public:
    using sptr = std::shared_ptr<device_dispatcher>;

    static sptr make(const device_dispatcher_options& options = {});

    /// Safe to call while the flowgraph runs.
    virtual ring::counters counters() const = 0;
};

} // namespace gr::qec
