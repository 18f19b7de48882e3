// The implementation that the host_dispatcher and device_dispatcher blocks share.

#pragma once

#include "blocks/ports.h"
#include "blocks/ring_wiring.h"
#include "stream/placement.h"
#include "util/cpu_cores.h"

#include <gnuradio/qec/blocks/device_dispatcher.h>
#include <gnuradio/qec/blocks/host_dispatcher.h>

namespace gr::qec {

/// A block that stands for one dispatcher in a flowgraph. It serves no calls itself: it describes
/// the dispatcher and its handlers to the ring_transport block, which runs it. `Interface` is the
/// public class that it implements, and says whether the dispatcher is a host thread or a
/// persistent kernel.
template <class Interface>
class dispatcher_block final : public Interface, public ring_path_block, public dispatcher_role {
public:
    /// `device` is where the dispatcher's kernel and CUDA graphs run. A host dispatcher spins on
    /// `cpu_core` if one is given.
    dispatcher_block(const char* name, const std::string& device, std::optional<unsigned> cpu_core)
        : gr::block(name, no_ports(), no_ports()), d_device(stream::open_device(device)),
          d_cpu_core(util::checked_core(cpu_core)) {
        message_port_register_in(pmt::mp(ring_port));
        message_port_register_out(pmt::mp(calls_port));
        check_once_started(ring_port, [this] { require_ring(); });
    }

    /// Returns the counters of the current or the last run, which are zero before the ring starts.
    ring::counters counters() const override {
        ring::counters sum;
        const std::lock_guard lock(d_mutex);
        if (d_trace_buffer)
            d_trace_buffer->add_to(sum);
        return sum;
    }

    /// Gathers the functions of the handlers on the "calls" port for the transport. Throws
    /// std::invalid_argument if a second transport asks in one run.
    ring::dispatcher_plan plan() override {
        if (d_has_ring.exchange(true))
            throw std::invalid_argument(alias() + " is connected to two rings, but can serve one");
        ring::dispatcher_plan result{alias(), std::is_same_v<Interface, host_dispatcher>, &d_device,
                                     d_cpu_core};
        for (const auto& handler : downstream_roles<handler_role>(*this, calls_port, "a handler"))
            std::ranges::move(handler->plans(result.is_host), std::back_inserter(result.functions));
        return result;
    }

    void set_trace_buffer(std::shared_ptr<const ring::trace_buffer> trace_buffer) override {
        const std::lock_guard lock(d_mutex);
        d_trace_buffer = std::move(trace_buffer);
    }

private:
    /// Forgets the last run's ring. A device dispatcher also registers its use of the device, so
    /// that a partition that is shared with other blocks gets a warning.
    void acquire() override {
        ring_path_block::acquire();
        if (std::is_same_v<Interface, device_dispatcher>)
            stream::register_device_use(flowgraph(), *this, d_device);
        d_has_ring = false;
        set_trace_buffer(nullptr);
    }

    /// Throws std::invalid_argument unless a transport has asked for the plan in this run.
    void require_ring() const {
        if (!d_has_ring)
            throw std::invalid_argument(alias() + " has no ring: connect a ring_transport to it");
    }

    gpu::device& d_device;
    const std::optional<unsigned> d_cpu_core;
    /// Whether a transport has called plan() in this run.
    std::atomic<bool> d_has_ring{false};
    /// Guards d_trace_buffer, because any thread may call counters().
    mutable std::mutex d_mutex;
    /// Where the running dispatcher keeps its counters. It is null until the ring starts.
    std::shared_ptr<const ring::trace_buffer> d_trace_buffer;
};

} // namespace gr::qec
