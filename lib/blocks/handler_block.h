// The implementation that the ring_handler and echo_handler blocks share.

#pragma once

#include "blocks/ports.h"
#include "blocks/ring_wiring.h"

namespace gr::qec {

/// A block that offers one function to the dispatchers that are connected to its "calls" port. It
/// only holds the function's name, key and handler, and the dispatcher runs the calls. `Interface`
/// is the public class that it implements.
template <class Interface>
class handler_block final : public Interface, public ring_path_block, public handler_role {
public:
    /// Throws std::invalid_argument if the function's name is not valid or its handler is empty.
    handler_block(const char* name, ring::function_plan plan)
        : gr::block(name, no_ports(), no_ports()), d_plan(std::move(plan)) {
        ring::detail::check_name("function", d_plan.name);
        if (!d_plan.make_action)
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
