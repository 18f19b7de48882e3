/*!
 * \file
 * \brief One remote procedure call over a ring, as the function that serves it sees it.
 */

#pragma once

#include <gnuradio/qec/gpu/team.h>

#include <cstdint>

namespace gr::qec::ring {

/*!
 * \brief Computes the id by which a request names a function.
 *
 * \param name The function's name, as a null-terminated string.
 * \return The 32-bit FNV-1a hash of the name.
 */
QEC_HOST_DEVICE constexpr uint32_t function_id(const char* name) {
    uint32_t hash = 2166136261U;
    for (; *name != 0; ++name)
        hash = (hash ^ static_cast<uint8_t>(*name)) * 16777619U;
    return hash;
}

/// \brief The statuses with which dispatchers reply. A handler may reply with any value.
namespace status {
/// The call succeeded.
constexpr int32_t ok = 0;
/// The function exists, but no handler serves the call's routing key.
constexpr int32_t unknown_key = 1;
/// The frame is malformed, names an unknown function, or lacks the key that its function needs.
constexpr int32_t bad_request = 2;
/// The handler or its dispatcher failed, or the result does not fit in a slot.
constexpr int32_t internal_error = 3;
} // namespace status

/*!
 * \brief A request's arguments, and the buffer for its result.
 *
 * The dispatcher owns both buffers, which are aligned to 8 bytes.
 */
struct call {
    /// The request's payload, which is `num_arg_bytes` long and starts with the routing key, if
    /// any.
    const uint8_t* args;
    /// The buffer for the reply's payload. It holds `result_capacity` bytes.
    uint8_t* result;
    uint32_t num_arg_bytes;
    uint32_t result_capacity;
    /// The id of the function that was called, as ring::function_id() computes it.
    uint32_t function_id;
    /// The handler sets the reply's status, which starts at 0. Any other status sends no result.
    int32_t status;
    /// The handler sets the result's size, which starts at 0. A size beyond `result_capacity` makes
    /// the call fail with `status::internal_error`.
    uint32_t num_result_bytes;
    /// A handler may number its calls here, so that a log can put those of several dispatchers in
    /// order. It starts at 0, and is not sent.
    uint32_t order;

    /*!
     * \brief Reads the routing key. Calls with the same key run one at a time, in order.
     *
     * \return The first 8 bytes of the arguments, or 0 if there are fewer.
     */
    QEC_HOST_DEVICE uint64_t key() const {
        return num_arg_bytes < sizeof(uint64_t) ? 0 : *reinterpret_cast<const uint64_t*>(args);
    }
};

} // namespace gr::qec::ring
