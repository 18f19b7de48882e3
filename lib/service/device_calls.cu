// This file compiles the CUDA kernels that serve a decoder's enqueue, get and reset calls: the
// nodes of graphs, and the dispatchers' persistent kernels with and without a device decoder
// inside.

#include "decode/bp/half2/decoder.cuh"
#include "gpu/cuda/launch.cuh"
#include "service/device_calls.h"

namespace gr::qec::gpu {

using namespace service;

template void for_team(queue&, const finish_volume_node&);
template void for_team(queue&, const before_decoding&);
template void for_team(queue&, const after_decoding&);

namespace detail {

/// The body of a dispatcher's kernel that leaves decoding to graphs. The graph scheduler is the
/// variant that launches them itself.
template <bool LaunchesGraphs>
using loop_without_decoder =
    ring::detail::device_loop<LaunchesGraphs, get_call, reset_call, deferring_enqueue>;
template int launch_persistent<loop_without_decoder<false>>(const launch_request&);
template int launch_persistent<loop_without_decoder<true>>(const launch_request&);

} // namespace detail
} // namespace gr::qec::gpu

namespace gr::qec::service {

// The visitor is instantiated for every type in decode/device_decoders.h, and taking a launcher's
// address compiles its kernel. So a new device decoder needs no line here.
cuda_launcher decoding_loop_launcher(const std::any& held) {
    cuda_launcher launcher = nullptr;
    decode::visit_device_decoder(held, [&]<class DeviceDecoder>(const DeviceDecoder&) {
        launcher = gpu::detail::launch_persistent<decoding_loop<DeviceDecoder>>;
    });
    return launcher;
}

} // namespace gr::qec::service
