#pragma once

#include "blocks/ports.h"
#include "blocks/ring_wiring.h"

namespace gr::qec {

template <class Interface>
class handler_block final : public Interface, public lane_block, public handler_role {
public:
    handler_block(const char* name, ring::function_plan plan)
        : gr::block(name, no_ports(), no_ports()), d_plan(std::move(plan)) {
        ring::detail::check_name("function", d_plan.name);
        if (!d_plan.how)
            throw std::invalid_argument("the handler of '" + d_plan.name + "' is empty");
        message_port_register_in(pmt::mp(calls_port));
    }

    std::vector<ring::function_plan> plans(bool /*is_host_dispatcher*/) override {
        return {d_plan};
    }

private:
    const ring::function_plan d_plan;
};

} // namespace gr::qec
