// Instantiates the CUDA kernels of the echo function, which returns its arguments. echo.cc refers
// to them but cannot compile them: its graph node, both variants of its dispatcher, and its
// persistent kernel.

#include "gpu/cuda/launch.cuh"
#include "ring/dispatch/echo.h"

#include <gnuradio/qec/ring/detail/device_loop.h>

namespace gr::qec::gpu {

template void for_each(queue&, size_t, const ring::echo_graph_node&);

namespace detail {

using ring::echo_block;
using ring::echo_call;
template int
launch_persistent<ring::detail::device_loop<false, echo_call, echo_block>>(const launch_request&);
template int
launch_persistent<ring::detail::device_loop<true, echo_call, echo_block>>(const launch_request&);
template int launch_persistent<ring::detail::kernel_body<ring::echo_step>>(const launch_request&);

} // namespace detail
} // namespace gr::qec::gpu
