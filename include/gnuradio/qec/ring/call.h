#pragma once

#include <gnuradio/qec/gpu/team.h>

#include <cstdint>

namespace gr::qec::ring {

/// A function's id on the wire: the 32-bit FNV-1a hash of its name.
QEC_HOST_DEVICE constexpr uint32_t function_id(const char* name) {
    uint32_t hash = 2166136261U;
    for (; *name != 0; ++name)
        hash = (hash ^ static_cast<uint8_t>(*name)) * 16777619U;
    return hash;
}

/// The statuses that dispatchers give. A handler may give any.
namespace status {
constexpr int32_t ok = 0;
constexpr int32_t unknown_key = 1;
constexpr int32_t bad_request = 2;
constexpr int32_t internal_error = 3;
} // namespace status

/// A request, and room for its reply. Both buffers are aligned to 8 bytes.
struct call {
    const uint8_t* args;
    uint8_t* result;
    uint32_t num_arg_bytes;
    uint32_t result_capacity;
    uint32_t function_id;
    /// The handler sets these two, which start at 0. A status other than 0 sends no result, and a
    /// size beyond the capacity becomes `internal_error`.
    int32_t status;
    uint32_t num_result_bytes;

    /// The routing key: the first 8 bytes of the arguments, or 0 if there are fewer.
    QEC_HOST_DEVICE uint64_t key() const {
        return num_arg_bytes < sizeof(uint64_t) ? 0 : *reinterpret_cast<const uint64_t*>(args);
    }
};

} // namespace gr::qec::ring
