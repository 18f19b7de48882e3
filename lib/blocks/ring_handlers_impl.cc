#include "blocks/ports.h"
#include "blocks/ring_wiring.h"
#include "ring/dispatch/echo.h"

#include <gnuradio/qec/blocks/echo_handler.h>
#include <gnuradio/qec/blocks/ring_handler.h>

namespace gr::qec {
namespace {

template <class Interface>
class handler_impl final : public Interface, public lane_block, public handler_role {
public:
    handler_impl(const char* name, ring::function_plan plan)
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

} // namespace

ring_handler::sptr ring_handler::make(const std::string& function, ring::handler how,
                                      const ring_handler_options& options) {
    return gnuradio::make_block_sptr<handler_impl<ring_handler>>(
        "ring_handler", ring::function_plan{function, options.key, std::move(how)});
}

echo_handler::sptr echo_handler::make(const std::string& function,
                                      const echo_handler_options& options) {
    const std::string kernel =
        options.key ? fmt::format("{} {}", function, *options.key) : function;
    return gnuradio::make_block_sptr<handler_impl<echo_handler>>(
        "echo_handler",
        ring::function_plan{function, options.key,
                            ring::make_echo(options.mode, options.num_workers, kernel)});
}

} // namespace gr::qec
