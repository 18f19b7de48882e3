// Wraps one of our transports as a CUDA-Q bridge provider, which is a shared library with a C table
// of functions. The build compiles this file once for each provider, with QEC_OPEN defined as the
// function that opens its transport.

#include "ring/common/settings.h"
#include "ring/transport/provider_abi.h"
#include "ring/transport/transport.h"

#include <cstdio>

namespace gr::qec::ring {
namespace {

/// What a provider's handle points to.
struct instance {
    std::unique_ptr<transport> served;
    /// The device whose addresses go in the ring's GPU view. It is the host without --pinned-rings.
    gpu::device* reader;
};

/// Runs `step`, and turns an exception into a status. The C interface cannot carry the message, so
/// that is printed.
template <class Step>
int status_of(Step step) {
    try {
        step();
        return bridge::ok;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "gr-qec: %s\n", error.what());
        return dynamic_cast<const std::invalid_argument*>(&error) != nullptr
                   ? bridge::invalid_argument
                   : bridge::internal_error;
    }
}

transport& transport_of(void* handle) { return *static_cast<instance*>(handle)->served; }

/// Opens the transport. As for main(), the first word is the program's name.
int create_instance(void** handle, int num_words, char** words) {
    return status_of([&] {
        const arguments args(words + std::min(num_words, 1), words + num_words);
        settings flags = settings::of_arguments(args);
        const std::string reader =
            flags.take_flag("pinned-rings") ? "cuda:" + flags.text("gpu", "0") : "host";
        *handle = new instance{QEC_OPEN(args), &gpu::open_device(reader)};
    });
}

/// Fills the bridge::ring_buffer at `context`. No other kind of context is supported.
int get_ring(void* handle, int kind, void* context) {
    if (kind != bridge::ring_context)
        return bridge::unsupported;
    return status_of([&] {
        const detail::slots_view gpu =
            transport_of(handle).slots(*static_cast<instance*>(handle)->reader);
        const detail::slots_view host = transport_of(handle).slots(gpu::open_device("host"));
        *static_cast<bridge::ring_buffer*>(context) = {
            {gpu.rx_flags, gpu.tx_flags, gpu.rx_data, gpu.tx_data},
            host.rx_stride,
            host.tx_stride,
            {host.rx_flags, host.tx_flags, host.rx_data, host.tx_data}};
    });
}

/// Writes the line that tells clients how to connect, and fails if it needs more than `size` bytes.
int get_endpoint(void* handle, char* line, size_t size) {
    const auto length = std::snprintf(line, size, "%s", transport_of(handle).endpoint().c_str());
    return static_cast<size_t>(length) < size ? bridge::ok : bridge::invalid_argument;
}

int get_geometry(void* handle, uint32_t* num_slots, uint32_t* slot_bytes) {
    *num_slots = transport_of(handle).shape().num_slots;
    *slot_bytes = transport_of(handle).shape().slot_bytes;
    return bridge::ok;
}

constexpr bridge::table provider_table{
    .version = 2,
    .create = create_instance,
    .destroy =
        [](void* handle) { return status_of([&] { delete static_cast<instance*>(handle); }); },
    .get_transport_context = get_ring,
    .connect = [](void* handle) { return status_of([&] { transport_of(handle).connect(); }); },
    .launch = [](void* handle) { return status_of([&] { transport_of(handle).launch({}); }); },
    .disconnect =
        [](void* handle) { return status_of([&] { transport_of(handle).disconnect(); }); },
    .get_endpoint_info = get_endpoint,
    .get_ring_geometry = get_geometry};

} // namespace

/// The entry point through which CUDA-Q loads the provider.
extern "C" QEC_API const bridge::table* cudaq_realtime_get_bridge_interface() {
    return &provider_table;
}

/// The entry point that gr-qec itself prefers, which gives it the C++ transport directly.
extern "C" QEC_API void gr_qec_open_transport(const arguments& args,
                                              std::unique_ptr<transport>& opened) {
    opened = QEC_OPEN(args);
}

} // namespace gr::qec::ring
