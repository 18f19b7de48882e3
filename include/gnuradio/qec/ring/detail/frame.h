// The wire format of requests and replies, which is that of CUDA-Q's real-time RPC protocol, and
// the checks that a request must pass. A frame is one message: a 24-byte header, then a payload.

#pragma once

#include <gnuradio/qec/ring/call.h>

namespace gr::qec::ring::detail {

/// The first four bytes of every request, and of every reply.
constexpr uint32_t request_magic = 0x43555152;
constexpr uint32_t reply_magic = 0x43555153;

/// The header of a request or a reply. The payload follows it.
struct header {
    uint32_t magic;
    /// In a request this is the function's id, and in a reply it is the status.
    uint32_t code;
    /// The size of the payload.
    uint32_t num_bytes;
    /// The client chooses the id and the timestamp, and the reply repeats both.
    uint32_t request_id;
    uint64_t timestamp;
};
constexpr uint32_t header_bytes = sizeof(header);
static_assert(header_bytes == 24);

/// Reads the header of a frame. The frame must be aligned to 8 bytes, and nobody may be writing it,
/// so dispatchers read from a private copy.
QEC_HOST_DEVICE inline header header_of(const uint8_t* frame) {
    const auto* words = reinterpret_cast<const uint32_t*>(frame);
    return {words[0], words[1], words[2], words[3], uint64_t{words[5]} << 32 | words[4]};
}

/// Writes a header at the start of a frame.
QEC_HOST_DEVICE inline void set_header(uint8_t* frame, const header& fields) {
    auto* words = reinterpret_cast<uint32_t*>(frame);
    words[0] = fields.magic;
    words[1] = fields.code;
    words[2] = fields.num_bytes;
    words[3] = fields.request_id;
    words[4] = static_cast<uint32_t>(fields.timestamp);
    words[5] = static_cast<uint32_t>(fields.timestamp >> 32);
}

/// Returns the smaller value. Device code cannot call std::min.
template <class T>
QEC_HOST_DEVICE constexpr T min_of(T a, T b) {
    return a < b ? a : b;
}

/// Why a request is rejected. An `oversize` frame does not fit a slot, a `truncated` one has less
/// payload than it declares, and an `unknown` one is well formed but has no route.
enum class frame_error : uint32_t { none, too_short, bad_magic, oversize, truncated, unknown };

/// Checks a request's header against the slot's size and against `length`, the number of bytes that
/// the client sent. Header fields beyond that length have no meaning, and are ignored.
QEC_HOST_DEVICE inline frame_error validate_header(const header& request, uint32_t length,
                                                   uint32_t slot_bytes) {
    if (length >= sizeof(request.magic) && request.magic != request_magic)
        return frame_error::bad_magic;
    if (length < header_bytes)
        return frame_error::too_short;
    if (length > slot_bytes || request.num_bytes > slot_bytes - header_bytes)
        return frame_error::oversize;
    return request.num_bytes > length - header_bytes ? frame_error::truncated : frame_error::none;
}

/// Writes the reply to a rejected frame of `length` bytes, and returns the reply's length. A frame
/// that lacks the magic number or a request id gets no reply: the length is then 0, and the header
/// is all zeros.
QEC_HOST_DEVICE inline uint32_t write_error_reply(const header& request, uint32_t length,
                                                  int32_t status, uint8_t* reply) {
    const bool has_id = length >= header_bytes - sizeof(uint64_t) && request.magic == request_magic;
    set_header(reply,
               has_id ? header{reply_magic, static_cast<uint32_t>(status), 0, request.request_id,
                               length >= header_bytes ? request.timestamp : 0}
                      : header{});
    return has_id ? header_bytes : 0;
}

/// Writes the header of the reply to a call that has run, and returns the reply's length. A failed
/// call has no payload, and a result that does not fit the slot becomes `internal_error`.
QEC_HOST_DEVICE inline uint32_t write_reply_header(const header& request, const call& finished,
                                                   uint32_t slot_bytes, uint8_t* reply) {
    const bool overflows =
        finished.status == status::ok && finished.num_result_bytes > slot_bytes - header_bytes;
    const int32_t code = overflows ? status::internal_error : finished.status;
    const uint32_t num_bytes = code == status::ok ? finished.num_result_bytes : 0;
    set_header(reply, {reply_magic, static_cast<uint32_t>(code), num_bytes, request.request_id,
                       request.timestamp});
    return header_bytes + num_bytes;
}

} // namespace gr::qec::ring::detail
