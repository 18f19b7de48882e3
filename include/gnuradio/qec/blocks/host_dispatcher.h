/// \file
/// \brief The host_dispatcher block, which serves a ring from a CPU thread.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/ring/counters.h>

#include <optional>

namespace gr::qec {

/// \brief The options of host_dispatcher::make().
struct host_dispatcher_options {
    /// The device on which handlers that are CUDA graphs run, named as in stream_options.
    std::string device = "auto";
    /// The CPU core on which the thread spins. Without one, the thread sleeps when it is idle.
    std::optional<unsigned> core;
};

/*!
 * \brief Serves a ring from a host thread of its own, which passes each call to its handler.
 *
 * The block has no stream ports.
 *
 * \li Message input "ring": connect one ring_transport.
 * \li Message output "calls": connect the handlers.
 */
class QEC_API host_dispatcher : virtual public gr::block {
public:
    using sptr = std::shared_ptr<host_dispatcher>;

    /*!
     * \brief Makes the block.
     *
     * \param options The device for the handlers' graphs, and the CPU core for the thread.
     * \throws std::invalid_argument if the process may not run on that core.
     */
    static sptr make(const host_dispatcher_options& options = {});

    /*!
     * \brief Returns this dispatcher's counters for the current or the last run. It is safe to call
     * while the flowgraph runs.
     */
    virtual ring::counters counters() const = 0;
};

} // namespace gr::qec
