#pragma once

#include <gnuradio/qec/ring/call.h>

#include <cstddef>

// CUDA-Q's three decoder calls, as they travel. Each payload starts with the decoder's id.

namespace gr::qec::service {

inline constexpr const char* enqueue_name = "enqueue_syndromes";
inline constexpr const char* get_name = "get_corrections";
inline constexpr const char* reset_name = "reset_decoder";
inline constexpr uint32_t enqueue_id = ring::function_id(enqueue_name);
inline constexpr uint32_t get_id = ring::function_id(get_name);
inline constexpr uint32_t reset_id = ring::function_id(reset_name);

namespace status {
using namespace ring::status;
constexpr int32_t not_ready = 4;
constexpr int32_t syndromes_dropped = 6;
} // namespace status

/// The bits follow.
struct enqueue_head {
    int64_t decoder;
    int64_t counter;
    int64_t mapping;
    int64_t num_bits;
};
inline constexpr int64_t max_enqueued_bits = 1 << 20;

struct get_header {
    int64_t decoder;
    int64_t num_bits;
    uint8_t resets;
};
inline constexpr uint32_t get_bytes = offsetof(get_header, resets) + 1;

} // namespace gr::qec::service
