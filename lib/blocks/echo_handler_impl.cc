#include "blocks/handler_block.h"
#include "ring/dispatch/echo.h"

#include <gnuradio/qec/blocks/echo_handler.h>

#include <fmt/format.h>

namespace gr::qec {

echo_handler::sptr echo_handler::make(const std::string& function,
                                      const echo_handler_options& options) {
    const std::string kernel_name =
        options.key ? fmt::format("{} {}", function, *options.key) : function;
    return gnuradio::make_block_sptr<handler_block<echo_handler>>(
        "echo_handler",
        ring::function_plan{function, options.key,
                            ring::make_echo(options.mode, options.num_workers, kernel_name)});
}

} // namespace gr::qec
