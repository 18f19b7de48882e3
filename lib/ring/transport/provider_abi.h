// The C interface of CUDA-Q's bridge providers. A provider is a shared library that implements a
// transport: it owns a ring of slots, and moves frames between that ring and its clients. The
// structs here must match the layout of CUDA-Q's.

#pragma once

#include <cstddef>
#include <cstdint>

namespace gr::qec::ring::bridge {

/// The function that every provider exports. It returns a pointer to the provider's `table`.
constexpr const char* entry_point = "cudaq_realtime_get_bridge_interface";

/// The function that only our providers export. It takes the arguments, and fills a
/// std::unique_ptr<transport>. That keeps what the C table cannot carry: the reasons for errors,
/// frame lengths, counters and channels.
constexpr const char* native_entry_point = "gr_qec_open_transport";

/// What every function of the table returns.
enum status : int { ok, invalid_argument, internal_error, cuda_error, unsupported };

/// The `kind` for which get_transport_context() fills a ring_buffer.
constexpr int ring_context = 0;

/// The addresses of a ring's flags and slots. RX is for requests, and TX is for replies.
struct ring_view {
    uint64_t* rx_flags;
    uint64_t* tx_flags;
    uint8_t* rx_data;
    uint8_t* tx_data;
};

/// A provider's ring, as a GPU and as the host reach it. A view that the provider does not offer is
/// null. The strides are the bytes from one slot to the next.
struct ring_buffer {
    ring_view on_gpu;
    size_t rx_stride;
    size_t tx_stride;
    ring_view on_host;
};
static_assert(sizeof(ring_buffer) == 80);

/// A provider's functions. create() takes arguments as main() does, and gives the handle that the
/// others take. connect() may block until a peer appears, and launch() starts moving frames.
struct table {
    int version;
    int (*create)(void** handle, int num_arguments, char** arguments);
    int (*destroy)(void* handle);
    int (*get_transport_context)(void* handle, int kind, void* context);
    int (*connect)(void* handle);
    int (*launch)(void* handle);
    int (*disconnect)(void* handle);
    // The remaining entries exist from version 2 on, and each of them may be null.
    int (*get_cpu_dataplane)(void* handle, void* dataplane);
    int (*get_endpoint_info)(void* handle, char* line, size_t size);
    int (*get_ring_geometry)(void* handle, uint32_t* num_slots, uint32_t* slot_bytes);
};
static_assert(sizeof(table) == 80);

} // namespace gr::qec::ring::bridge
