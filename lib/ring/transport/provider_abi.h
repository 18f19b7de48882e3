#pragma once

#include <cstddef>
#include <cstdint>

// The C interface of CUDA-Q's bridge providers.

namespace gr::qec::ring::bridge {

constexpr const char* entry_point = "cudaq_realtime_get_bridge_interface";

/// Ours also have this, which takes the arguments and fills a std::unique_ptr<transport>. It keeps
/// what the table cannot carry: the reasons for errors, frame lengths, counters and channels.
constexpr const char* native_entry_point = "gr_qec_open_transport";

enum status : int { ok, invalid_argument, internal_error, cuda_error, unsupported };

constexpr int ring_context = 0;

struct ring_view {
    uint64_t* rx_flags;
    uint64_t* tx_flags;
    uint8_t* rx_data;
    uint8_t* tx_data;
};

struct ring_buffer {
    ring_view on_gpu;
    size_t rx_stride;
    size_t tx_stride;
    ring_view on_host;
};
static_assert(sizeof(ring_buffer) == 80);

struct table {
    int version;
    int (*create)(void** handle, int num_arguments, char** arguments);
    int (*destroy)(void* handle);
    int (*get_transport_context)(void* handle, int kind, void* context);
    int (*connect)(void* handle);
    int (*launch)(void* handle);
    int (*disconnect)(void* handle);
    // From version 2, and each may be null.
    int (*get_cpu_dataplane)(void* handle, void* dataplane);
    int (*get_endpoint_info)(void* handle, char* line, size_t size);
    int (*get_ring_geometry)(void* handle, uint32_t* num_slots, uint32_t* slot_bytes);
};
static_assert(sizeof(table) == 80);

} // namespace gr::qec::ring::bridge
