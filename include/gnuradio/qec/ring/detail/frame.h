#pragma once

#include <gnuradio/qec/ring/call.h>

namespace gr::qec::ring::detail {

constexpr uint32_t request_magic = 0x43555152;
constexpr uint32_t reply_magic = 0x43555153;

/// CUDA-Q's header, for requests and replies. The payload follows.
struct header {
    uint32_t magic;
    /// A request's function id, or a reply's status.
    uint32_t code;
    uint32_t num_bytes;
    uint32_t request_id;
    uint64_t timestamp;
};
constexpr uint32_t header_bytes = sizeof(header);
static_assert(header_bytes == 24);

/// Frames are read from a private copy, aligned to 8 bytes.
QEC_HOST_DEVICE inline header header_of(const uint8_t* frame) {
    const auto* words = reinterpret_cast<const uint32_t*>(frame);
    return {words[0], words[1], words[2], words[3], uint64_t{words[5]} << 32 | words[4]};
}

QEC_HOST_DEVICE inline void set_header(uint8_t* frame, const header& fields) {
    auto* words = reinterpret_cast<uint32_t*>(frame);
    words[0] = fields.magic;
    words[1] = fields.code;
    words[2] = fields.num_bytes;
    words[3] = fields.request_id;
    words[4] = static_cast<uint32_t>(fields.timestamp);
    words[5] = static_cast<uint32_t>(fields.timestamp >> 32);
}

template <class T>
QEC_HOST_DEVICE constexpr T min_of(T a, T b) {
    return a < b ? a : b;
}

enum class frame_error : uint32_t { none, too_short, bad_magic, oversize, truncated, unknown };

/// `length` is what the sender sent. Only that much of the header has a meaning.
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

/// Writes the reply to a faulty frame and returns its length. A frame without the magic or a
/// request id gets none: the length is 0, and the header is zeros.
QEC_HOST_DEVICE inline uint32_t write_error_reply(const header& request, uint32_t length,
                                                  int32_t status, uint8_t* reply) {
    const bool has_id = length >= header_bytes - sizeof(uint64_t) && request.magic == request_magic;
    set_header(reply,
               has_id ? header{reply_magic, static_cast<uint32_t>(status), 0, request.request_id,
                               length >= header_bytes ? request.timestamp : 0}
                      : header{});
    return has_id ? header_bytes : 0;
}

/// Writes the header of the reply to a call that has run, and returns the reply's length.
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
