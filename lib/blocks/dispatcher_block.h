#pragma once

#include "blocks/ports.h"
#include "blocks/ring_wiring.h"
#include "stream/placement.h"
#include "util/cpu_cores.h"

#include <gnuradio/qec/blocks/device_dispatcher.h>
#include <gnuradio/qec/blocks/host_dispatcher.h>

namespace gr::qec {

template <class Interface>
class dispatcher_impl final : public Interface, public lane_block, public dispatcher_role {
public:
    dispatcher_impl(const char* name, const std::string& device, std::optional<unsigned> core)
        : gr::block(name, no_ports(), no_ports()), d_device(stream::open_device(device)),
          d_core(util::checked_core(core)) {
        message_port_register_in(pmt::mp(ring_port));
        message_port_register_out(pmt::mp(calls_port));
        check_once_started(ring_port, [this] { require_ring(); });
    }

    ring::counters counters() const override {
        ring::counters sum;
        const std::lock_guard lock(d_mutex);
        if (d_record)
            d_record->add_to(sum);
        return sum;
    }

    ring::dispatcher_plan plan() override {
        if (d_has_ring.exchange(true))
            throw std::invalid_argument(alias() + " is connected to two rings, but can serve one");
        ring::dispatcher_plan made{alias(), std::is_same_v<Interface, host_dispatcher>, &d_device,
                                   d_core};
        for (const auto& handler : roles_after<handler_role>(*this, calls_port, "a handler"))
            std::ranges::move(handler->plans(made.is_host), std::back_inserter(made.functions));
        return made;
    }

    void count_in(std::shared_ptr<const ring::journal> record) override {
        const std::lock_guard lock(d_mutex);
        d_record = std::move(record);
    }

private:
    void acquire() override {
        lane_block::acquire();
        if (std::is_same_v<Interface, device_dispatcher>)
            stream::occupy(graph(), *this, d_device);
        d_has_ring = false;
        count_in(nullptr);
    }

    void require_ring() const {
        if (!d_has_ring)
            throw std::invalid_argument(alias() + " has no ring: connect a ring_transport to it");
    }

    gpu::device& d_device;
    const std::optional<unsigned> d_core;
    std::atomic<bool> d_has_ring{false};
    mutable std::mutex d_mutex;
    std::shared_ptr<const ring::journal> d_record;
};

} // namespace gr::qec
