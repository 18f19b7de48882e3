/// \file
/// \brief The device_dispatcher block, which serves a ring from the GPU.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/ring/counters.h>

namespace gr::qec {

/// \brief The options of device_dispatcher::make().
struct device_dispatcher_options {
    /// The device that the persistent kernel runs on, named as in stream_options.
    std::string device = "auto";
};

/*!
 * \brief Serves a ring from a persistent kernel, which passes each call to its handler.
 *
 * If any handler is a CUDA graph, the kernel is a graph scheduler, which launches that graph from
 * the device. The block has no stream ports.
 *
 * \li Message input "ring": connect one ring_transport.
 * \li Message output "calls": connect the handlers.
 */
class QEC_API device_dispatcher : virtual public gr::block {
public:
    using sptr = std::shared_ptr<device_dispatcher>;

    /*!
     * \brief Makes the block.
     *
     * \param options The device to run on.
     */
    static sptr make(const device_dispatcher_options& options = {});

    /*!
     * \brief Returns this dispatcher's counters for the current or the last run. It is safe to call
     * while the flowgraph runs.
     */
    virtual ring::counters counters() const = 0;
};

} // namespace gr::qec
