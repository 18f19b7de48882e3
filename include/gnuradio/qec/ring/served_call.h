#pragma once

#include <cstdint>

namespace gr::qec {

/// An item of a ring_tap's first output.
struct served_call {
    uint32_t function_id;
    uint32_t request_id;
    int32_t status;
    uint32_t num_arg_bytes;
    uint32_t num_result_bytes;
    /// From when the dispatcher took it up to its reply.
    uint32_t nanoseconds;
};

} // namespace gr::qec
