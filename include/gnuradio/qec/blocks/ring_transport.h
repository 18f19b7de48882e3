/// \file
/// \brief The ring_transport block, which owns a ring and carries requests to it.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/ring/counters.h>

#include <optional>

namespace gr::qec {

/// \brief The options of ring_transport::make().
struct ring_transport_options {
    /// The provider's arguments, such as "--port=5000".
    std::vector<std::string> arguments;
    /// The CPU core on which the thread that moves frames spins. Without one, that thread sleeps
    /// when it is idle. Only a ring with several dispatchers, or with a device dispatcher on udp,
    /// has such a thread.
    std::optional<unsigned> core;
    /// If true, and the ring has a device dispatcher, a dispatcher's failure does not end the
    /// flowgraph. Every later call gets status 3, and qec::wait() throws the error at the end.
    bool outlives_faults = false;
};

/*!
 * \brief A ring, with the transport that carries requests to it.
 *
 * It ends when its last client block ends. If it has no client block, it serves until the flowgraph
 * is stopped. The block has no stream ports.
 *
 * \li Message input "ring": connect any client blocks.
 * \li Message output "ring": connect the dispatchers and any taps.
 */
class QEC_API ring_transport : virtual public gr::block {
public:
    using sptr = std::shared_ptr<ring_transport>;

    /*!
     * \brief Makes the block and opens its transport.
     *
     * The transport is closed when a run ends, and opened again for the next.
     *
     * \param provider "local", "udp", "shm", or the name or path of another provider.
     * \param options The provider's arguments, the CPU core, and what a dispatcher's failure does.
     */
    static sptr make(const std::string& provider = "local",
                     const ring_transport_options& options = {});

    /*!
     * \brief Returns the provider's endpoint line, such as "transport=udp port=5000", which a
     * client in another process takes. It is available as soon as the block is made.
     */
    virtual std::string endpoint() const = 0;
    /*!
     * \brief Returns the ring's counters, summed over its dispatchers. It is safe to call while the
     * flowgraph runs.
     */
    virtual ring::counters counters() const = 0;
};

} // namespace gr::qec
