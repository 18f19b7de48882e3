// This file builds the payloads of a client's enqueue and get calls to a served decoder, and
// explains the statuses of their replies.

#include "service/requests.h"

#include "util/bits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace gr::qec::service {

size_t request_writer::max_bits(const ring::caller& link) {
    if (link.max_payload_bytes() <= sizeof(enqueue_header))
        throw std::invalid_argument("the ring's slots hold no syndrome: raise --slot-size");
    return std::min<size_t>(8 * (link.max_payload_bytes() - sizeof(enqueue_header)),
                            max_enqueued_bits);
}

ring::caller::request request_writer::request_for(uint32_t function) const {
    return {function, std::nullopt, d_payload};
}

ring::caller::request request_writer::enqueue(const uint8_t* bits, size_t first, size_t count,
                                              uint64_t counter, uint32_t mapping) {
    const enqueue_header header{d_decoder, static_cast<int64_t>(counter), mapping,
                                static_cast<int64_t>(count)};
    d_payload.resize(sizeof(header) + util::packed_bytes(count));
    std::memcpy(d_payload.data(), &header, sizeof(header));
    // The bits may start within a byte. Shift them down, read no byte past the last bit, and leave
    // the padding zero.
    const uint8_t* from = bits + first / 8;
    const unsigned shift = first % 8;
    // Whole bytes that need no shift are copied.
    const size_t num_copied = shift == 0 ? count / 8 : 0;
    std::copy_n(from, num_copied, d_payload.begin() + sizeof(header));
    for (size_t byte = num_copied; 8 * byte < count; ++byte) {
        const unsigned num_bits = std::min<size_t>(8, count - 8 * byte);
        const unsigned pair = from[byte] | (shift + num_bits > 8 ? from[byte + 1] << 8 : 0);
        d_payload[sizeof(header) + byte] = pair >> shift & ((1U << num_bits) - 1);
    }
    return request_for(enqueue_id);
}

ring::caller::request request_writer::get(size_t num_observables, bool resets) {
    const get_header header{d_decoder, static_cast<int64_t>(num_observables), resets};
    d_payload.resize(get_bytes);
    std::memcpy(d_payload.data(), &header, get_bytes);
    return request_for(get_id);
}

ring::caller::request request_writer::get_logical(size_t first, size_t count, bool resets) {
    const logical_header header{d_decoder, static_cast<int64_t>(first), static_cast<int64_t>(count),
                                resets};
    d_payload.resize(logical_bytes);
    std::memcpy(d_payload.data(), &header, logical_bytes);
    return request_for(logical_id);
}

std::string describe_status(int32_t status) {
    const auto described = [&](std::string_view meaning) {
        return fmt::format("status {} ({})", status, meaning);
    };
    switch (status) {
    case status::unknown_key:
        return described("the server has no decoder with that id");
    case status::bad_request:
        return described(
            "a bad request, such as the wrong number of observables, an undeclared mapping, a get "
            "of logical measurements or a gap that the decoder does not have, or a frame beyond "
            "the "
            "server's --slot-size, which a UDP endpoint must give as slot-size=");
    case status::internal_error:
        return described(
            "the decoder has failed, got more bits than its volume, or has a result beyond "
            "the server's --slot-size");
    case status::not_ready:
        return described("the enqueued bits do not end a volume: there are too few or too many, or "
                         "the last had no final mapping");
    case status::syndromes_dropped:
        return described("a round was lost or repeated");
    default:
        return fmt::format("status {}", status);
    }
}

void check_corrections(std::span<const uint8_t> result, size_t num_observables) {
    if (result.size() != util::packed_bytes(num_observables))
        throw std::runtime_error(fmt::format("the server sent {} bytes for {} observables",
                                             result.size(), num_observables));
}

} // namespace gr::qec::service
