#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/ring/counters.h>

#include <optional>

namespace gr::qec {

struct ring_transport_options {
    /// For the provider, such as "--port=5000".
    std::vector<std::string> arguments;
    /// Where frames are moved by a thread of ours, it spins on this core and does not sleep.
    std::optional<unsigned> core;
    /// If the ring has a device dispatcher and a dispatcher fails, every call gets status 3 from
    /// then on and the flowgraph goes on. qec::wait() still throws the error at the end.
    bool outlives_faults = false;
};

/// A ring, and the way into it. Clients connect to its message port "ring", and its port "ring"
/// connects to dispatchers and taps. It ends with its last client block, if it has any.
class QEC_API ring_transport : virtual public gr::block {
public:
    using sptr = std::shared_ptr<ring_transport>;

    /// `provider` is "local", "udp", "shm", or another provider's name or path. It is opened here,
    /// closed when a run ends, and opened again for the next.
    static sptr make(const std::string& provider = "local",
                     const ring_transport_options& options = {});

    /// The provider's line of key=value, which a ring_client in another process takes.
    virtual std::string endpoint() const = 0;
    /// Of all its dispatchers. Safe to call while the flowgraph runs.
    virtual ring::counters counters() const = 0;
};

} // namespace gr::qec
