// Builds the handlers of the echo function, which returns its arguments, for each way in which a
// dispatcher can run a function.

#include "ring/dispatch/echo.h"

#include "gpu/for_each.h"

#include <gnuradio/qec/ring/device_functions.h>

#include <stdexcept>

namespace gr::qec::ring {
namespace {

/// The set of device functions around which the echo's dispatcher kernel is compiled.
using echoes = device_functions<echo_call, echo_block>;

} // namespace

device_function echo_on_one_thread() { return echoes::bind(echo_call{}); }

handler make_echo(const std::string& mode, unsigned num_workers, const std::string& name) {
    const auto always = [](const action& fixed) { return [fixed](const site&) { return fixed; }; };
    if (mode == "call")
        return [](const site& context) {
            return context.is_host_dispatcher ? action(host_function(echo_call{}))
                                              : echo_on_one_thread();
        };
    if (mode == "block")
        return always(echoes::bind(echo_block{}));
    if (mode == "graph")
        return always(graph_function{[](gpu::queue& on, call* request) {
                                         gpu::enqueue_each(on, echo_graph_node::num_items,
                                                           echo_graph_node{request});
                                     },
                                     num_workers});
    if (mode == "kernel")
        return always(
            kernel_function{name, {{name, make_resident_kernel(echo_step{})}}, num_workers});
    throw std::invalid_argument("unknown mode '" + mode + "': use call, block, graph or kernel");
}

} // namespace gr::qec::ring
