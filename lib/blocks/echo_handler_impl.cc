// Implements the echo_handler block, which offers a dispatcher a function that replies with the
// request's payload. The block is a handler_block that holds the handler from ring::make_echo().

#include "blocks/handler_block.h"
#include "ring/dispatch/echo.h"

#include <gnuradio/qec/blocks/echo_handler.h>

#include <fmt/format.h>

namespace gr::qec {

echo_handler::sptr echo_handler::make(const std::string& function,
                                      const echo_handler_options& options) {
    // In the mode "kernel", each handler has a persistent kernel that is found by its name. The
    // name includes the key, so that handlers of one function with different keys do not collide.
    const std::string kernel_name =
        options.key ? fmt::format("{} {}", function, *options.key) : function;
    return gnuradio::make_block_sptr<handler_block<echo_handler>>(
        "echo_handler",
        ring::function_plan{function, options.key,
                            ring::make_echo(options.mode, options.num_workers, kernel_name)});
}

} // namespace gr::qec
