/*!
 * \file
 * \brief The record that a ring_tap block gives for each call that a ring has served.
 */

#pragma once

#include <cstdint>

namespace gr::qec {

/// \brief Describes one answered call. It is the item of a ring_tap's first output.
struct served_call {
    /// The id of the function that was called, as ring::function_id() computes it.
    uint32_t function_id;
    /// The number that the client gave its request.
    uint32_t request_id;
    /// The reply's status, which is 0 for success.
    int32_t status;
    /// The size of the request's payload, even if the tap keeps less of it.
    uint32_t num_arg_bytes;
    /// The size of the reply's payload, even if the tap keeps less of it.
    uint32_t num_result_bytes;
    /// The time from when the dispatcher read the request to its reply.
    uint32_t nanoseconds;
};

} // namespace gr::qec
